add_library(visible_locks OBJECT EXCLUDE_FROM_ALL visible_locks.cc)
target_link_libraries(visible_locks PRIVATE absl::synchronization)
stencild_configure(visible_locks)

# The tests of the layers beneath gRPC. gRPC itself is not instrumented, so ThreadSanitizer would
# report all that it hands from thread to thread.
if(CMAKE_BUILD_TYPE STREQUAL Thread)
  set(tests backends_test base_test cache_test cuda_runtime_test random_test runtime_test server_test)
  add_custom_target(threaded_tests DEPENDS ${tests})
  foreach(test IN LISTS tests)
    target_link_libraries(${test} PRIVATE visible_locks)
  endforeach()
endif()

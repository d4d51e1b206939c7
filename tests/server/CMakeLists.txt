stencild_executable(scripted_worker SOURCES scripted_worker.cc LINK stencild::server)
set_target_properties(scripted_worker PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

stencild_test(server_test
  SOURCES compile_queue_test.cc decoding_budget_test.cc
  LINK stencild::server)
add_dependencies(server_test scripted_worker)
target_compile_definitions(server_test PRIVATE SCRIPTED_WORKER="$<TARGET_FILE:scripted_worker>")

add_subdirectory(jobs)

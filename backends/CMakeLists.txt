add_subdirectory(gpu)
add_subdirectory(cuda)
add_subdirectory(sycl)

# Any edit to the compiler changes its fingerprint, and with it every cache key. No stale binary
# can then outlive a fix for want of a version bump.
file(GLOB_RECURSE compiler_sources CONFIGURE_DEPENDS
  ${PROJECT_SOURCE_DIR}/base/*.cc ${PROJECT_SOURCE_DIR}/base/*.h
  ${PROJECT_SOURCE_DIR}/proto/conversions.*
  ${PROJECT_SOURCE_DIR}/ir/*.cc ${PROJECT_SOURCE_DIR}/ir/*.h
  ${PROJECT_SOURCE_DIR}/compiler/*.cc ${PROJECT_SOURCE_DIR}/compiler/*.h
  ${PROJECT_SOURCE_DIR}/backends/*.cc ${PROJECT_SOURCE_DIR}/backends/*.h)
add_custom_command(
  OUTPUT fingerprint.cc
  COMMAND ${CMAKE_COMMAND} -DOUTPUT=${CMAKE_CURRENT_BINARY_DIR}/fingerprint.cc
          "-DSOURCES=${compiler_sources}" -P ${PROJECT_SOURCE_DIR}/cmake/fingerprint.cmake
  DEPENDS ${compiler_sources} ${PROJECT_SOURCE_DIR}/cmake/fingerprint.cmake
  VERBATIM)

stencild_library(backends
  SOURCES compilation.cc fingerprint.cc
  PUBLIC stencild::ir
  PRIVATE stencild::cuda stencild::sycl)
target_compile_definitions(stencild_backends PRIVATE STENCILD_CPU=$<BOOL:${STENCILD_CPU}>)
if(STENCILD_CPU)
  add_subdirectory(cpu)
  target_link_libraries(stencild_backends PRIVATE stencild::cpu)
endif()

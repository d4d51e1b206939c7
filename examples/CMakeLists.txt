stencild_library(triangle_mesh SOURCES triangle_mesh.cc)
set(STENCILD_EXAMPLES ${CMAKE_CURRENT_SOURCE_DIR} CACHE STRING "Where programs find the examples")
target_compile_definitions(stencild_triangle_mesh PUBLIC STENCILD_EXAMPLES="${STENCILD_EXAMPLES}")

stencild_executable(stencild_demo SOURCES demo.cc LINK stencild::client stencild::triangle_mesh)
add_test(NAME Demo COMMAND stencild_demo)
set_tests_properties(Demo PROPERTIES
  PASS_REGULAR_EXPRESSION "cache miss.*cache hit.*differ by"
  FAIL_REGULAR_EXPRESSION "stencild_demo:")

stencild_executable(stencild_job_demo
  SOURCES job_demo.cc
  LINK stencild::client stencild::triangle_mesh)

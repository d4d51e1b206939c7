find_package(GTest CONFIG REQUIRED)
include(GoogleTest)

stencild_library(in_process
  SOURCES in_process.cc
  PUBLIC stencild::backends stencild::reference stencild::runtime stencild::stand_in)
target_compile_definitions(stencild_in_process PRIVATE STENCILD_CPU=$<BOOL:${STENCILD_CPU}>)
if(STENCILD_CPU)
  add_subdirectory(emulation)
  target_link_libraries(stencild_in_process PRIVATE stencild::emulation)
endif()

add_subdirectory(stand_in)
add_subdirectory(base)
add_subdirectory(ir)
add_subdirectory(compiler)
add_subdirectory(backends)
add_subdirectory(runtime)
add_subdirectory(cache)
add_subdirectory(server)
add_subdirectory(client)
add_subdirectory(end_to_end)
add_subdirectory(fuzz)
add_subdirectory(sanitize)

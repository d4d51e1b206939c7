add_subdirectory(gpu)
add_subdirectory(cuda)
add_subdirectory(sycl)

stencild_library(backends
  SOURCES compilation.cc unknown_fields.cc
  PUBLIC stencild::ir
  PRIVATE stencild::cuda stencild::sycl)
target_compile_definitions(stencild_backends PRIVATE STENCILD_CPU=$<BOOL:${STENCILD_CPU}>)
if(STENCILD_CPU)
  add_subdirectory(cpu)
  target_link_libraries(stencild_backends PRIVATE stencild::cpu)
endif()

# The compiler's fingerprint is part of every cache key. It changes with any edit to what
# stencild_backends links, so the cache never serves a binary that an older compiler made. This must
# come after the target's last link.
include(${PROJECT_SOURCE_DIR}/cmake/fingerprint.cmake)
stencild_linked_sources(sources stencild_backends)
# These two set the flags of every target.
list(APPEND sources CMakeLists.txt cmake/targets.cmake)
# Daemons share cache entries only if their fingerprints are equal, so leaving out the CPU backend
# must not change it.
if(NOT STENCILD_CPU)
  file(GLOB_RECURSE cpu_sources CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}
    cpu/*.cc cpu/CMakeLists.txt)
  list(APPEND sources ${cpu_sources})
endif()
set_target_properties(stencild_backends PROPERTIES FINGERPRINT_SOURCES "${sources}")

set(definition ${CMAKE_CURRENT_BINARY_DIR}/fingerprint.cc)
add_custom_command(
  OUTPUT ${definition}
  COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} "-DSOURCES=${sources}"
          -DOUTPUT=${definition} -P ${PROJECT_SOURCE_DIR}/cmake/fingerprint.cmake
  DEPENDS ${PROJECT_SOURCE_DIR}/cmake/fingerprint.cmake
  DEPFILE ${definition}.d
  VERBATIM)
target_sources(stencild_backends PRIVATE ${definition})

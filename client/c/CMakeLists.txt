# Builds libstencild.so. It exports only the C functions, so changes to the C++ code do not affect
# its ABI.
add_library(stencild_c SHARED stencild.cc)
add_library(stencild::c ALIAS stencild_c)
stencild_configure(stencild_c)
stencild_use_precompiled(stencild_c product)
target_link_libraries(stencild_c PRIVATE stencild::client)
target_include_directories(stencild_c INTERFACE
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_options(stencild_c PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_target_properties(stencild_c PROPERTIES
  OUTPUT_NAME stencild EXPORT_NAME c SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

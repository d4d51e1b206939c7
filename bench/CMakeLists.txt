# Only `make bench` builds these.
foreach(name IN ITEMS hits transfers)
  stencild_executable(stencild_${name} SOURCES ${name}.cc LINK stencild::client stencild::rpc)
  set_target_properties(stencild_${name} PROPERTIES EXCLUDE_FROM_ALL ON)
endforeach()

# Likewise, and for the machine that builds it, as the peers' code is.
find_package(OpenMP REQUIRED COMPONENTS CXX)
add_library(stencild_triad MODULE EXCLUDE_FROM_ALL triad.cc)
target_compile_options(stencild_triad PRIVATE -O3 -march=native)
target_link_libraries(stencild_triad PRIVATE OpenMP::OpenMP_CXX)

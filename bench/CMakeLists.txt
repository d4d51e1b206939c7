# The helper programs of the benchmarks. Only the `make bench` targets build them.
stencild_executable(stencild_hits SOURCES service/hits.cc LINK stencild::client stencild::rpc)
stencild_executable(stencild_transfers
  SOURCES jobs/transfers.cc LINK stencild::client stencild::rpc)
set_target_properties(stencild_hits stencild_transfers PROPERTIES EXCLUDE_FROM_ALL ON)

# The STREAM triad is compiled for the building machine's processor, as gtfn's and DaCe's code is.
find_package(OpenMP REQUIRED COMPONENTS CXX)
add_library(stencild_triad MODULE EXCLUDE_FROM_ALL speed/cpu/stream_triad.cc)
target_compile_options(stencild_triad PRIVATE -O3 -march=native)
target_link_libraries(stencild_triad PRIVATE OpenMP::OpenMP_CXX)

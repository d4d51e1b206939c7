stencild_library(sycl
  SOURCES compiler_sandbox.cc source.cc sycl.cc
  PUBLIC stencild::gpu
  PRIVATE absl::time)

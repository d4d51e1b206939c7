stencild_library(sycl SOURCES source.cc sycl.cc compiler_sandbox.cc PUBLIC stencild::gpu PRIVATE absl::time)

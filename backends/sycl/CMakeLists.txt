stencild_library(sycl SOURCES source.cc sycl.cc workshop.cc PUBLIC stencild::gpu PRIVATE absl::time)

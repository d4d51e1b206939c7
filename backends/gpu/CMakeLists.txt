stencild_library(gpu
  SOURCES kernel_emitter.cc operators.cc parameters.cc registers.cc source.cc thread_code.cc tiling.cc
  PUBLIC stencild::compiler)

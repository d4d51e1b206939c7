stencild_library(gpu
  SOURCES attempt.cc kernel_emitter.cc operators.cc parameters.cc registers.cc source.cc
          thread_code.cc tiling.cc
  PUBLIC stencild::compiler)

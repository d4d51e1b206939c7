stencild_library(cuda
  SOURCES cuda.cc nvrtc.cc
  PUBLIC stencild::gpu
  PRIVATE ${CMAKE_DL_LIBS})

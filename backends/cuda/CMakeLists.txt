stencild_library(cuda
  SOURCES cuda.cc nvrtc.cc power.cc
  PUBLIC stencild::gpu
  PRIVATE ${CMAKE_DL_LIBS})

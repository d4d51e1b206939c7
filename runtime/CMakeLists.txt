find_package(OpenMP REQUIRED COMPONENTS CXX)

stencild_library(runtime
  SOURCES arguments.cc executable.cc formulas.cc hazards.cc host.cc launch.cc regions.cc
          shared_object.cc threads.cc view.cc
  PUBLIC stencild::proto
  PRIVATE OpenMP::OpenMP_CXX ${CMAKE_DL_LIBS})

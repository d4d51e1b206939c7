find_package(OpenMP REQUIRED COMPONENTS CXX)

stencild_library(runtime
  SOURCES arguments.cc executable.cc formulas.cc gpu_parameters.cc hazards.cc launch.cc
          launch_cache.cc regions.cc view.cc
          cpu/executable.cc cpu/host.cc cpu/shared_object.cc cpu/threads.cc
          cuda/device.cc cuda/driver.cc cuda/executable.cc cuda/host_tables.cc cuda/kernels.cc
          cuda/mirror.cc cuda/module.cc cuda/workspace.cc
  PUBLIC stencild::proto
  PRIVATE OpenMP::OpenMP_CXX ${CMAKE_DL_LIBS})

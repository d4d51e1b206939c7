find_package(OpenMP REQUIRED COMPONENTS CXX)

stencild_library(runtime
  SOURCES arguments.cc call_sequence.cc executable.cc faults.cc formulas.cc hazards.cc kernel_log.cc launch.cc
          launch_cache.cc platform.cc regions.cc shared_object.cc table_ranges.cc tiles.cc view.cc
          cpu/column_group.cc cpu/executable.cc cpu/forked_thread.cc cpu/host.cc cpu/platform.cc
          cpu/threads.cc
          gpu/executable.cc gpu/host_tables.cc gpu/kernels.cc gpu/mirror.cc gpu/parameters.cc
          gpu/workspace_pool.cc
          cuda/device.cc cuda/driver.cc cuda/event.cc cuda/executable.cc cuda/graph.cc
          cuda/module.cc cuda/platform.cc
          sycl/device.cc sycl/executable.cc sycl/platform.cc
  PUBLIC stencild::proto
  PRIVATE ${OpenMP_CXX_LIBRARIES} ${CMAKE_DL_LIBS})
# For this file alone, since the flag does not suit the precompiled header.
set_source_files_properties(cpu/threads.cc PROPERTIES COMPILE_FLAGS ${OpenMP_CXX_FLAGS})

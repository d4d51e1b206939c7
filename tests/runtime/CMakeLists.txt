stencild_test(runtime_test
  SOURCES call_sequence_test.cc executable_test.cc platform_test.cc regions_test.cc
          table_ranges_test.cc thread_governor_test.cc
  LINK stencild::backends stencild::compiler stencild::in_process)

if(TARGET cuda_headers)
  stencild_test(cuda_runtime_test
    SOURCES cuda/driver_test.cc cuda/executable_test.cc cuda/stand_in_test.cc cuda/workspace_test.cc
    LINK cuda_headers stencild::cuda stencild::in_process stencild::stand_in)
endif()

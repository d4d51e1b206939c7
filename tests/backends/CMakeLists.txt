stencild_library(random_programs
  SOURCES random/argument_generator.cc random/program_generator.cc random/shrink.cc
  PUBLIC stencild::ir)
target_compile_options(stencild_random_programs PRIVATE -O1)

stencild_test(random_test
  SOURCES random/random_test.cc
  LINK stencild::compiler stencild::in_process stencild::random_programs)

stencild_test(backends_test
  SOURCES cache_key_test.cc column_groups_test.cc cpu_test.cc cuda_test.cc examples_test.cc
          gpu_schedule_test.cc gpu_test.cc loops_test.cc merged_kernels_test.cc mesh_test.cc
          offset_chains_test.cc offset_fields_test.cc rounding_test.cc semantics_test.cc
          special_values_test.cc
          local_fields_test.cc not_finite_test.cc periodic_test.cc ranged_reductions_test.cc
          sycl_source_test.cc
  LINK stencild::compiler stencild::cuda stencild::in_process stencild::random_programs
       stencild::sycl stencild::triangle_mesh)
if(STENCILD_CPU)
  target_sources(backends_test PRIVATE cpu_targets_test.cc long_columns_test.cc
                                       math_functions_test.cc wide_grids_test.cc)
  target_link_libraries(backends_test PRIVATE stencild::cpu)
endif()

get_target_property(fingerprint_sources stencild_backends FINGERPRINT_SOURCES)
add_test(NAME Fingerprint.ChangesWithEveryFileOfTheCompiler
  COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} "-DSOURCES=${fingerprint_sources}"
          -DCXX=${CMAKE_CXX_COMPILER} -DSCRATCH=${CMAKE_CURRENT_BINARY_DIR}/fingerprint_test
          -P ${CMAKE_CURRENT_SOURCE_DIR}/fingerprint_test.cmake)
set_tests_properties(Fingerprint.ChangesWithEveryFileOfTheCompiler PROPERTIES TIMEOUT 300)

# A process loads one NVRTC, and this one loads the real one.
if(TARGET cuda_headers)
  stencild_test(nvrtc_test
    SOURCES nvrtc_test.cc
    LINK cuda_headers stencild::cuda stencild::in_process stencild::random_programs)
endif()

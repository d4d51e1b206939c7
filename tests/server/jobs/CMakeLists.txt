find_package(ZLIB REQUIRED)

stencild_test(jobs_test
  SOURCES buffers_test.cc confinement_test.cc jobs_test.cc test_client.cc stepper_test.cc
          steps_test.cc stock_client.cc ${PROJECT_SOURCE_DIR}/tests/end_to_end/processes.cc
  LINK stencild::backends stencild::client stencild::confinement stencild::jobs stencild::stand_in
       PkgConfig::libseccomp ZLIB::ZLIB)
add_dependencies(jobs_test stencild)
target_compile_definitions(jobs_test PRIVATE STENCILD_PROGRAM="$<TARGET_FILE:stencild>")

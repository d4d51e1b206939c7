stencild_test(client_test
  SOURCES elements_test.cc file_arguments_test.cc jobs_test.cc locations_test.cc npy_test.cc
          search_test.cc
  LINK stencild::client stencild::elements stencild::file_arguments stencild::rpc)

stencild_test(explain_test SOURCES explain_test.cc LINK stencild::explain stencild::in_process)

if(STENCILD_NETCDF)
  find_program(NCGEN ncgen REQUIRED)
  find_program(NCDUMP ncdump REQUIRED)
  target_sources(client_test PRIVATE netcdf_test.cc)
  set_source_files_properties(netcdf_test.cc PROPERTIES
    COMPILE_DEFINITIONS "NCGEN=\"${NCGEN}\";NCDUMP=\"${NCDUMP}\"")
endif()

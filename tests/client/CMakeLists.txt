stencild_test(client_test
  SOURCES file_arguments_test.cc locations_test.cc npy_test.cc
  LINK stencild::connection stencild::file_arguments stencild::service)

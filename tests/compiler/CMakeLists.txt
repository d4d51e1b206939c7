stencild_test(compiler_test
  SOURCES compile_test.cc growth_test.cc verify_test.cc
  LINK stencild::compiler stencild::in_process)

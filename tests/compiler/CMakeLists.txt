stencild_test(compiler_test SOURCES compile_test.cc LINK stencild::compiler stencild::in_process)

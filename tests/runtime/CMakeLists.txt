stencild_test(runtime_test SOURCES executable_test.cc LINK stencild::compiler stencild::in_process)

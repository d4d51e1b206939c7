stencild_test(base_test SOURCES arithmetic_test.cc LINK stencild::base)

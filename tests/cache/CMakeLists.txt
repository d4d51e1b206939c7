stencild_test(cache_test SOURCES cache_test.cc LINK stencild::cache)

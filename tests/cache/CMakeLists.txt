stencild_test(cache_test SOURCES cache_test.cc job_records_test.cc LINK stencild::cache)

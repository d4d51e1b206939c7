stencild_test(base_test
  SOURCES arithmetic_test.cc fork_safe_mutex_test.cc text_test.cc
  LINK stencild::base)

stencild_library(random_programs
  SOURCES random/argument_generator.cc random/program_generator.cc
  PUBLIC stencild::ir)
target_compile_options(stencild_random_programs PRIVATE -O1)

stencild_test(random_test
  SOURCES random/random_test.cc
  LINK stencild::in_process stencild::random_programs)

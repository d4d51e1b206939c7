stencild_library(compiler
  SOURCES check_reads.cc compile.cc contract.cc domains.cc kernel_builder.cc loop_order.cc loops.cc
          lower.cc lower_value.cc print.cc schedule.cc simplify.cc unroll.cc
  PUBLIC stencild::ir)

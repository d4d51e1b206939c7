stencild_library(compiler
  SOURCES branches.cc check_reads.cc compile.cc contract.cc costs.cc domains.cc field_sets.cc
          groups.cc
          kernel_builder.cc loop_order.cc loops.cc lower.cc lower_value.cc print.cc schedule.cc
          simplify.cc sink_levels.cc stored_ranges.cc unroll.cc verify_kernel.cc
          verify_plan.cc
  PUBLIC stencild::ir)

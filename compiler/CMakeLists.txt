stencild_library(compiler
  SOURCES loops/branches.cc graph/check_reads.cc compile.cc loops/contract.cc graph/costs.cc graph/domains.cc graph/field_sets.cc
          loops/column_groups.cc
          lower/kernel_builder.cc lower/loop_order.cc loops/loops.cc lower/lower.cc lower/lower_value.cc print.cc graph/schedule.cc
          graph/simplify.cc loops/sink_levels.cc graph/stored_ranges.cc loops/unroll.cc loops/verify_kernel.cc
          loops/verify_plan.cc
  PUBLIC stencild::ir)

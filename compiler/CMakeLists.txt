stencild_library(compiler
  SOURCES compile.cc print.cc
          graph/checks.cc graph/contract.cc graph/costs.cc graph/domains.cc graph/field_sets.cc
          graph/schedule.cc graph/shadow_builder.cc graph/simplify.cc graph/stored_ranges.cc
          loops/branches.cc loops/build_plan.cc loops/column_groups.cc loops/join_kernels.cc
          loops/loops.cc loops/merge_kernels.cc loops/prefetch_levels.cc loops/redirect_loads.cc
          loops/register_pressure.cc loops/scopes.cc loops/sink_levels.cc loops/unroll.cc
          loops/while_loops.cc
          lower/kernel_builder.cc lower/loop_order.cc lower/lower.cc lower/lower_value.cc
          lower/period_check.cc
          verify/kernel.cc verify/plan.cc verify/program.cc
  PUBLIC stencild::ir)

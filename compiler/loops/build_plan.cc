#include "compiler/loops/build_plan.h"

#include <map>

namespace stencild::compiler {
namespace {

void ListLoads(const Kernel& kernel, const v1::Plan& plan, v1::Plan::Kernel& entry) {
  std::map<BufferId, bool> all_pointwise;
  for (const Instruction& load : kernel.instructions) {
    // A `while` uses the field through which it reports its fault.
    if (load.kind == InstructionKind::kWhile) all_pointwise[load.id] = false;
    if (load.kind != InstructionKind::kLoad) continue;
    all_pointwise.try_emplace(load.id, true).first->second &= PrecedesStores(kernel, plan, load);
  }
  for (const auto& [buffer, pointwise] : all_pointwise) {
    (pointwise ? entry.mutable_pointwise_loads() : entry.mutable_other_loads())->Add(buffer);
  }
}

v1::Plan::Kernel Describe(const Kernel& kernel, const v1::Plan& plan) {
  v1::Plan::Kernel entry;
  entry.set_symbol(kernel.symbol);
  entry.set_region(kernel.region);
  entry.mutable_loops()->Add(kernel.loops.begin(), kernel.loops.end());
  if (kernel.sweep) {
    entry.set_sweep(kernel.sweep->dimension);
    entry.set_sweep_block(kernel.sweep->block_levels);
  }
  if (kernel.sweep_region != kNone) entry.set_sweep_region(kernel.sweep_region);
  entry.set_reduces(kernel.reduction.has_value());
  entry.set_cost(kernel.cost);
  ListLoads(kernel, plan, entry);
  for (const Store& store : kernel.stores) {
    entry.add_stores(store.buffer);
    if (store.guard != kNone) entry.set_guards_stores(true);
  }
  entry.mutable_far_loads()->Add(kernel.far_loads.begin(), kernel.far_loads.end());
  entry.mutable_halo_before()->Add(kernel.halo_before.begin(), kernel.halo_before.end());
  entry.mutable_halo_after()->Add(kernel.halo_after.begin(), kernel.halo_after.end());
  return entry;
}

v1::Plan::ColumnGroup Describe(const ColumnGroup& column_group) {
  v1::Plan::ColumnGroup entry;
  entry.set_kernels(column_group.kernel_count);
  entry.mutable_dimensions()->Add(column_group.dimensions.begin(), column_group.dimensions.end());
  entry.mutable_tile()->Add(column_group.tile.begin(), column_group.tile.end());
  entry.set_tile_points(column_group.tile_points);
  return entry;
}

}  // namespace

v1::Plan BuildPlan(const LoopProgram& program) {
  v1::Plan plan = program.plan;
  for (const Kernel& kernel : program.kernels) {
    *plan.mutable_statements(kernel.statement)->add_kernels() = Describe(kernel, program.plan);
  }
  for (const ColumnGroup& column_group : program.column_groups) {
    *plan.add_column_groups() = Describe(column_group);
  }
  return plan;
}

}  // namespace stencild::compiler

// VerifyPlan(): the finished plan must tell the runtime the truth about the kernels.

#include <algorithm>
#include <set>

#include "compiler/verify/rules.h"
#include "compiler/verify/verify.h"

namespace stencild::compiler {
namespace {

using rules::In;
using std::ranges::equal;

// The runtime finds hazards from the plan alone, so the plan must admit every load.
absl::Status VerifyLoads(const Kernel& kernel, const v1::Plan::Kernel& entry,
                         const v1::Plan& plan) {
  const std::set<BufferId> pointwise(entry.pointwise_loads().begin(),
                                     entry.pointwise_loads().end());
  const std::set<BufferId> other(entry.other_loads().begin(), entry.other_loads().end());
  for (const Instruction& load : kernel.instructions) {
    if (load.kind != InstructionKind::kLoad) continue;
    REQUIRE(other.contains(load.id) ||
                (pointwise.contains(load.id) && PrecedesStores(kernel, plan, load)),
            "the plan must list its loads, and must not take one for pointwise that is not");
  }
  return absl::OkStatus();
}

absl::Status VerifyEntry(const Kernel& kernel, const v1::Plan::Kernel& entry,
                         const v1::Plan& plan) {
  REQUIRE(entry.symbol() == kernel.symbol && equal(entry.loops(), kernel.loops) &&
              entry.reduces() == kernel.reduction.has_value() &&
              (entry.has_sweep() ? entry.sweep() : kNone) ==
                  (kernel.sweep ? kernel.sweep->dimension : kNone) &&
              entry.sweep_block() == (kernel.sweep ? kernel.sweep->block_levels : 0),
          "the plan must have its symbol and its loops");
  REQUIRE(entry.region() == kernel.region &&
              (kernel.sweep_region == kNone || entry.sweep_region() == kernel.sweep_region),
          "the plan must have its regions");
  REQUIRE(equal(entry.stores(), kernel.stores, {}, {}, &Store::buffer),
          "the plan must list its stores");
  REQUIRE(equal(entry.halo_before(), kernel.halo_before) &&
              equal(entry.halo_after(), kernel.halo_after) &&
              equal(entry.far_loads(), kernel.far_loads),
          "the plan must have its halo and its loads outside the tile");
  return VerifyLoads(kernel, entry, plan);
}

bool Describes(const v1::Plan::ColumnGroup& entry, const ColumnGroup& column_group) {
  return entry.kernels() == column_group.kernel_count &&
         equal(entry.dimensions(), column_group.dimensions) &&
         equal(entry.tile(), column_group.tile) && entry.tile_points() == column_group.tile_points;
}

}  // namespace

absl::Status VerifyPlan(const v1::Plan& plan, const LoopProgram& program) {
  REQUIRE(plan.formulas_size() == program.plan.formulas_size() &&
              plan.regions_size() == program.plan.regions_size() &&
              plan.buffers_size() == program.plan.buffers_size() &&
              plan.statements_size() == program.plan.statements_size(),
          "the plan must have the program's tables");
  int index = 0;
  for (int id = 0; id < plan.statements_size(); ++id) {
    for (const v1::Plan::Kernel& entry : plan.statements(id).kernels()) {
      REQUIRE(index < program.kernels.size() && program.kernels[index].statement == id,
              "a statement must list only its own kernels");
      RETURN_IF_ERROR(In("kernel", index, VerifyEntry(program.kernels[index], entry, plan)));
      ++index;
    }
  }
  REQUIRE(index == program.kernels.size(), "the plan must list every kernel");
  REQUIRE(equal(plan.column_groups(), program.column_groups, Describes),
          "the plan must list the column groups");
  return absl::OkStatus();
}

}  // namespace stencild::compiler

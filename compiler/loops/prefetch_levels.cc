#include "compiler/loops/prefetch_levels.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "compiler/loops/scopes.h"
#include "compiler/lower/kernel_builder.h"

namespace stencild::compiler {
namespace {

// Returns, for each instruction, whether it is a load that can be issued a level early.
std::vector<bool> FindEarlyLoads(const Kernel& kernel, const std::vector<bool>& depends_on_data) {
  const Scopes scopes = FindScopes(kernel);
  std::vector<bool> scope_needs_data = {false};
  for (const Scope& scope : absl::MakeSpan(scopes.all).subspan(1)) {
    scope_needs_data.push_back(scope_needs_data[scope.parent] || depends_on_data[scope.condition]);
  }
  std::vector<bool> is_early;
  for (Value value = 0; value < kernel.instructions.size(); ++value) {
    const Instruction& load = kernel.instructions[value];
    is_early.push_back(
        load.kind == InstructionKind::kLoad && depends_on_data[value] &&
        !scope_needs_data[scopes.of[value]] &&
        std::ranges::none_of(load.operands, [&](Value at) { return depends_on_data[at]; }));
  }
  return is_early;
}

}  // namespace

Kernel PrefetchLevels(Kernel kernel, FormulaId start, FormulaId stop) {
  const std::vector<bool> depends_on_data = DependsOnData(kernel);
  const std::vector<bool> is_early = FindEarlyLoads(kernel, depends_on_data);
  const std::vector<Instruction> instructions = std::exchange(kernel.instructions, {});
  Sweep& sweep = *kernel.sweep;
  KernelBuilder builder;

  // Copies the early loads, and what their coordinates need, for another level.
  const auto loads_at = [&](Value level) {
    std::vector<Value> copies(instructions.size(), kNone);
    for (Value value = 0; value < instructions.size(); ++value) {
      const Instruction& instruction = instructions[value];
      if (instruction.kind == InstructionKind::kCoordinate && instruction.id == sweep.dimension) {
        copies[value] = level;
      } else if (is_early[value] || !depends_on_data[value]) {
        copies[value] = builder.Copy(instruction, copies);
      }
    }
    return copies;
  };
  const Value lowest = builder.Formula(start, ScalarType::kI64);
  const Value highest = builder.Offset(builder.Formula(stop, ScalarType::kI64), -1);
  const std::vector<Value> first = loads_at(sweep.backward ? highest : lowest);
  // The last level loads itself again, so that no memory beyond the sweep is fetched.
  const Value level = builder.Coordinate(sweep.dimension);
  const Value is_last = builder.Apply(Operator::kEqual, {level, sweep.backward ? lowest : highest});
  const std::vector<Value> next =
      loads_at(builder.Select(is_last, level, builder.Offset(level, sweep.step())));

  std::vector<Value> copies;
  std::vector<Value> updates;
  for (Value value = 0; value < instructions.size(); ++value) {
    if (is_early[value]) {
      const auto index = static_cast<int>(sweep.updates.size() + updates.size());
      copies.push_back(builder.Carry(index, first[value]));
      updates.push_back(next[value]);
    } else {
      copies.push_back(builder.Copy(instructions[value], copies));
    }
  }
  for (Value* root : Roots(kernel)) *root = copies[*root];
  sweep.updates.insert(sweep.updates.end(), updates.begin(), updates.end());
  std::move(builder).Finish(kernel);
  return kernel;
}

}  // namespace stencild::compiler

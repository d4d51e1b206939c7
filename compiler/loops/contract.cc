#include "compiler/loops/contract.h"

#include <optional>
#include <utility>

#include "compiler/lower/kernel_builder.h"

namespace stencild::compiler {
namespace {

using enum Operator;

std::vector<int> CountUses(const Kernel& kernel) {
  std::vector<int> uses(kernel.instructions.size());
  for (const Instruction& instruction : kernel.instructions) {
    for (const Value operand : instruction.operands) ++uses[operand];
  }
  for (const Store& store : kernel.stores) ++uses[store.value];
  return uses;
}

// Returns which operand of `sum` is a product that should be fused with it, if one is.
std::optional<int> FusedSide(const Kernel& kernel, const Instruction& sum,
                             absl::Span<const int> uses) {
  if (!IsFloat(sum.type) || !(sum.Is(kAdd) || sum.Is(kSubtract))) return std::nullopt;
  const auto is_product = [&](int side) {
    return kernel.instructions[sum.operands[side]].Is(kMultiply);
  };
  // If only one product of a * b - c * d were rounded, equal products would not cancel exactly, and
  // a cross product would no longer be antisymmetric.
  if (is_product(0) == is_product(1)) return std::nullopt;
  const int side = is_product(0) ? 0 : 1;
  return uses[sum.operands[side]] == 1 ? std::optional(side) : std::nullopt;
}

}  // namespace

Kernel ContractProducts(Kernel kernel) {
  const std::vector<int> uses = CountUses(kernel);
  KernelBuilder builder;
  std::vector<Value> copies;
  for (const Instruction& instruction : kernel.instructions) {
    const std::optional<int> side = FusedSide(kernel, instruction, uses);
    if (!side) {
      copies.push_back(builder.Copy(instruction, copies));
      continue;
    }
    const Instruction& product = kernel.instructions[instruction.operands[*side]];
    Value factor = copies[product.operands[0]];
    Value addend = copies[instruction.operands[1 - *side]];
    if (instruction.Is(kSubtract)) {
      Value& subtracted = side == 1 ? factor : addend;
      subtracted = builder.Apply(kNegate, {subtracted});
    }
    copies.push_back(builder.MultiplyAdd(factor, copies[product.operands[1]], addend));
  }
  for (Value* root : Roots(kernel)) *root = copies[*root];
  kernel.instructions.clear();
  std::move(builder).Finish(kernel);
  return kernel;
}

}  // namespace stencild::compiler

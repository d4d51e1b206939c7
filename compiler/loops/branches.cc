#include "compiler/loops/branches.h"

#include <utility>
#include <vector>

#include "compiler/loops/scopes.h"

namespace stencild::compiler {
namespace {

// The least cost, in simple instructions, that is worth a jump.
constexpr int kWorthAPredictedJump = 8;
constexpr int kWorthAJump = 56;
constexpr int kCostOfALoad = 3;

int Cost(const Instruction& instruction) {
  if (instruction.kind == InstructionKind::kLoad) return kCostOfALoad;
  if (instruction.kind != InstructionKind::kApply) return 1;
  if (IsTranscendental(instruction.op, instruction.type)) return kWorthAJump;
  return instruction.Is(Operator::kDivide) || instruction.Is(Operator::kSqrt) ? 8 : 1;
}

// A run of instructions in their new order. The `first` and `end` of its branches are indices into
// `values`, but their conditions still have the old numbers.
struct Block {
  std::vector<Value> values;
  std::vector<Branch> branches;
  int cost = 0;
  int loads = 0;
};

class BranchFinder {
 public:
  BranchFinder(const Kernel& kernel, const Machine& machine)
      : kernel_(kernel),
        machine_(machine),
        scopes_(FindScopes(kernel)),
        depends_on_data_(DependsOnData(kernel)),
        pending_(scopes_.all.size()) {}

  Block Run() && {
    for (Value value = 0; value < kernel_.instructions.size(); ++value) {
      const Instruction& instruction = kernel_.instructions[value];
      for (const Value operand : instruction.operands) {
        if (scopes_.all[scopes_.of[operand]].parent == scopes_.of[value])
          Close(scopes_.of[operand]);
      }
      Block& block = pending_[scopes_.of[value]];
      block.values.push_back(value);
      block.cost += Cost(instruction);
      block.loads += instruction.kind == InstructionKind::kLoad ? 1 : 0;
    }
    return std::move(pending_[0]);
  }

 private:
  bool IsWorthAJump(const Block& block, bool is_on_data) const {
    if (is_on_data) return block.cost >= kWorthAJump;
    if (machine_.predicts_branches) return block.cost >= kWorthAPredictedJump;
    // RedirectLoads() has made the loads cheap, and a jump would only delay them.
    return block.cost - kCostOfALoad * block.loads >= kWorthAJump;
  }

  // Moves the pending instructions of the scope `id` to its parent, and makes them a branch if they
  // cost enough.
  void Close(int id) {
    const Scope& scope = scopes_.all[id];
    const Block block = std::exchange(pending_[id], {});
    Block& parent = pending_[scope.parent];
    const auto first = static_cast<Value>(parent.values.size());
    parent.values.insert(parent.values.end(), block.values.begin(), block.values.end());
    parent.cost += block.cost;
    parent.loads += block.loads;
    if (IsWorthAJump(block, depends_on_data_[scope.condition])) {
      parent.branches.push_back(
          {first, static_cast<Value>(parent.values.size()), scope.condition, scope.holds});
    }
    for (const Branch& inner : block.branches) {
      parent.branches.push_back(
          {first + inner.first, first + inner.end, inner.condition, inner.holds});
    }
  }

  const Kernel& kernel_;
  const Machine& machine_;
  const Scopes scopes_;
  const std::vector<bool> depends_on_data_;
  // For each scope, its instructions that have not been moved to its parent yet.
  std::vector<Block> pending_;
};

}  // namespace

Kernel FindBranches(Kernel kernel, const Machine& machine) {
  Block whole = BranchFinder(kernel, machine).Run();
  std::vector<Instruction> instructions;
  std::vector<Value> renumbered(whole.values.size());
  for (const Value value : whole.values) {
    renumbered[value] = static_cast<Value>(instructions.size());
    Instruction& instruction = instructions.emplace_back(std::move(kernel.instructions[value]));
    for (Value& operand : instruction.operands) operand = renumbered[operand];
  }
  for (Value* root : Roots(kernel)) *root = renumbered[*root];
  for (Branch& branch : whole.branches) branch.condition = renumbered[branch.condition];
  kernel.instructions = std::move(instructions);
  kernel.branches = std::move(whole.branches);
  return kernel;
}

}  // namespace stencild::compiler

#include "compiler/loops/branches.h"

#include <algorithm>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"

namespace stencild::compiler {
namespace {

// The least cost, in simple instructions, that is worth a jump. A processor predicts a test of
// coordinates well, and often mispredicts a test of data.
constexpr int kWorthTestingCoordinates = 8;
constexpr int kWorthTestingData = 56;

// Selects that nest deeper share a scope, which keeps this pass linear.
constexpr int kDeepestScope = 8;

int Cost(const Instruction& instruction) {
  if (instruction.kind == InstructionKind::kLoad) return 3;
  if (instruction.kind != InstructionKind::kApply) return 1;
  if (IsTranscendental(instruction.op, instruction.type)) return kWorthTestingData;
  return instruction.Is(Operator::kDivide) || instruction.Is(Operator::kSqrt) ? 8 : 1;
}

// A run of instructions in their new order. The `first` and `end` of its branches are indices into
// `values`, but their conditions still have the old numbers.
struct Block {
  std::vector<Value> values;
  std::vector<Branch> branches;
  int cost = 0;
};

// The points within the scope `parent` at which `condition` equals `holds`. Scope 0 is the whole
// kernel.
struct Scope {
  int parent = kNone;
  Value condition = kNone;
  bool holds = true;
  int depth = 0;
  // The scope's instructions that have not been moved to its parent yet.
  Block pending;
};

class BranchFinder {
 public:
  explicit BranchFinder(Kernel& kernel) : kernel_(kernel), depths_(Depths(kernel)), scopes_(1) {}

  Block Run() && {
    AssignScopes();
    for (Value value = 0; value < kernel_.instructions.size(); ++value) {
      const Instruction& instruction = kernel_.instructions[value];
      const bool is_data =
          instruction.kind == InstructionKind::kLoad || instruction.kind == InstructionKind::kCarry;
      from_data_.push_back(IsInnermost(value) && is_data);
      for (const Value operand : instruction.operands) {
        if (from_data_[operand]) from_data_.back() = true;
        if (scopes_[scope_of_[operand]].parent == scope_of_[value]) Close(scope_of_[operand]);
      }
      Block& block = scopes_[scope_of_[value]].pending;
      block.values.push_back(value);
      block.cost += Cost(instruction);
    }
    return std::move(scopes_[0].pending);
  }

 private:
  bool IsInnermost(Value value) const { return depths_[value] == kernel_.depth(); }

  // Each instruction gets the smallest scope around all its uses.
  void AssignScopes() {
    scope_of_.assign(kernel_.instructions.size(), kNone);
    for (const Value* root : Roots(kernel_)) scope_of_[*root] = 0;
    for (auto value = static_cast<Value>(scope_of_.size()) - 1; value >= 0; --value) {
      const Instruction& instruction = kernel_.instructions[value];
      if (!IsInnermost(value) || instruction.kind == InstructionKind::kCoordinate) {
        scope_of_[value] = 0;
      }
      for (int i = 0; i < instruction.operands.size(); ++i) {
        int use = scope_of_[value];
        if (instruction.Is(Operator::kSelect) && i > 0) {
          use = Inside(use, instruction.operands[0], i == 1);
        }
        int& scope = scope_of_[instruction.operands[i]];
        scope = scope == kNone ? use : Around(scope, use);
      }
    }
  }

  // Returns the scope of one side of a select that lies in `parent`.
  int Inside(int parent, Value condition, bool holds) {
    const int depth = scopes_[parent].depth + 1;
    if (depth > kDeepestScope) return parent;
    const auto [entry, added] = ids_.try_emplace({parent, condition, holds}, scopes_.size());
    if (added) scopes_.push_back({parent, condition, holds, depth});
    return entry->second;
  }

  // Returns the smallest scope that contains both `a` and `b`.
  int Around(int a, int b) const {
    while (a != b) {
      int& deeper = scopes_[a].depth > scopes_[b].depth ? a : b;
      deeper = scopes_[deeper].parent;
    }
    return a;
  }

  // Moves the pending instructions of the scope `id` to its parent, and makes them a branch if they
  // cost enough.
  void Close(int id) {
    const Scope& scope = scopes_[id];
    const Block block = std::exchange(scopes_[id].pending, {});
    Block& parent = scopes_[scope.parent].pending;
    const auto first = static_cast<Value>(parent.values.size());
    parent.values.insert(parent.values.end(), block.values.begin(), block.values.end());
    parent.cost += block.cost;
    if (block.cost >=
        (from_data_[scope.condition] ? kWorthTestingData : kWorthTestingCoordinates)) {
      parent.branches.push_back(
          {first, static_cast<Value>(parent.values.size()), scope.condition, scope.holds});
    }
    for (const Branch& inner : block.branches) {
      parent.branches.push_back(
          {first + inner.first, first + inner.end, inner.condition, inner.holds});
    }
  }

  Kernel& kernel_;
  // These hold facts about each instruction.
  const std::vector<int> depths_;
  std::vector<int> scope_of_;
  std::vector<bool> from_data_;

  std::vector<Scope> scopes_;
  absl::flat_hash_map<std::tuple<int, Value, bool>, int> ids_;
};

}  // namespace

Kernel FindBranches(Kernel kernel) {
  Block whole = BranchFinder(kernel).Run();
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

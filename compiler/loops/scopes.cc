#include "compiler/loops/scopes.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "compiler/loops/while_loops.h"

namespace stencild::compiler {
namespace {

// Selects that nest deeper share a scope, which keeps this analysis linear.
constexpr int kDeepestScope = 8;

class ScopeTree {
 public:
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

  std::vector<Scope> Take() && { return std::move(scopes_); }

 private:
  std::vector<Scope> scopes_ = {Scope()};
  absl::flat_hash_map<std::tuple<int, Value, bool>, int> ids_;
};

}  // namespace

Scopes FindScopes(const Kernel& kernel) {
  const std::vector<int> depths = Depths(kernel);
  const std::vector<Value> whiles = EnclosingWhiles(kernel);
  ScopeTree tree;
  std::vector<int> scope_of(depths.size(), kNone);
  for (const Value* root : Roots(kernel)) scope_of[*root] = 0;
  for (auto value = static_cast<Value>(depths.size()) - 1; value >= 0; --value) {
    const Instruction& instruction = kernel.instructions[value];
    // A `while` might not end if one of its inputs were skipped.
    const bool is_loop = whiles[value] != kNone || instruction.kind == InstructionKind::kWhile;
    if (depths[value] != kernel.depth() || instruction.kind == InstructionKind::kCoordinate ||
        is_loop) {
      scope_of[value] = 0;
    }
    for (int i = 0; i < instruction.operands.size(); ++i) {
      int use = scope_of[value];
      if (instruction.Is(Operator::kSelect) && i > 0 && !is_loop) {
        use = tree.Inside(use, instruction.operands[0], i == 1);
      }
      int& scope = scope_of[instruction.operands[i]];
      scope = scope == kNone ? use : tree.Around(scope, use);
    }
  }
  return {std::move(tree).Take(), std::move(scope_of)};
}

std::vector<bool> DependsOnData(const Kernel& kernel) {
  const std::vector<int> depths = Depths(kernel);
  std::vector<bool> depends;
  for (const Instruction& instruction : kernel.instructions) {
    const bool is_data = instruction.kind == InstructionKind::kLoad || instruction.IsCarried();
    depends.push_back(
        (is_data && depths[depends.size()] == kernel.depth()) ||
        std::ranges::any_of(instruction.operands, [&](Value x) { return depends[x]; }));
  }
  return depends;
}

}  // namespace stencild::compiler

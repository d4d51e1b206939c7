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

  // Adds `scope` to the union of `scopes`. If that would take more than `most`, one replaces all.
  void Unite(std::vector<int>& scopes, int scope, size_t most) const {
    for (const int other : scopes) {
      const int around = Around(scope, other);
      if (around == other) return;
      const bool is_other_side = scopes_[scope].parent == around &&
                                 scopes_[other].parent == around &&
                                 scopes_[scope].condition == scopes_[other].condition;
      if (is_other_side) scope = around;
    }
    std::erase_if(scopes, [&](int other) { return Around(scope, other) == scope; });
    if (scopes.size() == most) {
      for (const int other : std::exchange(scopes, {})) scope = Around(scope, other);
    }
    scopes.push_back(scope);
  }

  std::vector<Scope> Take() && { return std::move(scopes_); }

 private:
  std::vector<Scope> scopes_ = {Scope()};
  absl::flat_hash_map<std::tuple<int, Value, bool>, int> ids_;
};

}  // namespace

Uses FindUses(const Kernel& kernel, size_t most) {
  const std::vector<int> depths = Depths(kernel);
  const std::vector<Value> whiles = EnclosingWhiles(kernel);
  ScopeTree tree;
  std::vector<std::vector<int>> scopes_of(depths.size());
  for (const Value* root : Roots(kernel)) scopes_of[*root] = {0};
  for (auto value = static_cast<Value>(depths.size()) - 1; value >= 0; --value) {
    const Instruction& instruction = kernel.instructions[value];
    // A `while` might not end if one of its inputs were skipped.
    const bool is_loop = whiles[value] != kNone || instruction.kind == InstructionKind::kWhile;
    if (depths[value] != kernel.depth() || instruction.kind == InstructionKind::kCoordinate ||
        is_loop) {
      scopes_of[value] = {0};
    }
    for (int i = 0; i < instruction.operands.size(); ++i) {
      for (int use : scopes_of[value]) {
        if (instruction.Is(Operator::kSelect) && i > 0 && !is_loop) {
          use = tree.Inside(use, instruction.operands[0], i == 1);
        }
        tree.Unite(scopes_of[instruction.operands[i]], use, most);
      }
    }
  }
  return {std::move(tree).Take(), std::move(scopes_of)};
}

Scopes FindScopes(const Kernel& kernel) {
  Uses uses = FindUses(kernel, 1);
  Scopes scopes = {.all = std::move(uses.all)};
  for (const std::vector<int>& one : uses.of) scopes.of.push_back(one.empty() ? kNone : one[0]);
  return scopes;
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

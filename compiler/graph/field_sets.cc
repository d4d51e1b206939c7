#include "compiler/graph/field_sets.h"

#include <algorithm>
#include <iterator>

namespace stencild::compiler {

using ir::NodeId;
using ir::NodeKind;
using Fields = std::vector<NodeId>;

FieldSets::FieldSets(const ir::Program& program, const Domains& domains) {
  const size_t scan_results =
      std::ranges::count(program.nodes, NodeKind::kScanResult, &ir::Node::kind);
  if (program.signature.parameters.size() + scan_results <= kMostFields) return;

  const auto saving = [&](NodeId id) -> size_t {
    const bool can_cut = !program.nodes[id].carried && !program.nodes[id].IsLoop() &&
                         domains.nodes[id].IsBounded() && !IsCut(id);
    return can_cut ? sets_[id]->size() : 0;
  };
  for (NodeId id = 0; id < program.nodes.size(); ++id) {
    const ir::Node& node = program.nodes[id];
    const bool is_load = !node.uniform && !node.carried &&
                         (node.kind == NodeKind::kParameter || node.kind == NodeKind::kScanResult);
    Shared fields = is_load ? std::make_shared<const Fields>(1, id) : OfOperands(node);
    while (fields->size() > kMostFields) {
      const NodeId widest = std::ranges::max(node.operands, {}, saving);
      if (saving(widest) > 1) {
        cuts_.insert(widest);
        fields = OfOperands(node);
      } else {
        // No operand can be stored to make the set smaller, so the count starts again from this
        // node.
        fields = std::make_shared<const Fields>();
      }
    }
    sets_.push_back(std::move(fields));
  }
}

FieldSets::Shared FieldSets::OfOperands(const ir::Node& node) const {
  Shared all = std::make_shared<const Fields>();
  for (const NodeId operand : node.operands) {
    const Shared more =
        IsCut(operand) ? std::make_shared<const Fields>(1, operand) : sets_[operand];
    Fields both;
    std::ranges::set_union(*all, *more, std::back_inserter(both));
    if (both.size() == all->size()) continue;
    if (both.size() == more->size()) {
      all = more;
    } else {
      all = std::make_shared<const Fields>(std::move(both));
    }
  }
  return all;
}

bool FieldSets::AddTo(Set& kernel, NodeId node) const {
  if (sets_.empty()) return true;
  kernel.insert(sets_[node]->begin(), sets_[node]->end());
  // The store counts as a field too. It gets a unique negative id, since several assignments may
  // store the same node.
  kernel.insert(-1 - static_cast<NodeId>(kernel.size()));
  return kernel.size() < kMostFields;
}

}  // namespace stencild::compiler

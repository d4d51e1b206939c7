#include "ir/unused_carries.h"

#include <algorithm>
#include <iterator>
#include <utility>
#include <vector>

#include "ir/verifier.h"

namespace stencild::ir {
namespace {

bool CanDropCarries(const Node& node) { return node.IsLoop() && node.kind != NodeKind::kScan; }

std::vector<bool> FindUsedNodes(const Program& program) {
  std::vector<NodeId> update_of(program.nodes.size(), kNone);
  for (const Node& loop : program.nodes) {
    for (int i = 0; CanDropCarries(loop) && i < loop.carries().size(); ++i) {
      update_of[loop.carries()[i]] = loop.updates()[i];
    }
  }
  std::vector<NodeId> pending;
  for (const Statement& statement : program.statements) {
    for (const Assignment& assignment : statement.assignments) pending.push_back(assignment.value);
  }
  std::vector<bool> used(program.nodes.size());
  while (!pending.empty()) {
    const NodeId id = pending.back();
    pending.pop_back();
    if (used[id]) continue;
    used[id] = true;
    const Node& node = program.nodes[id];
    std::ranges::copy(CanDropCarries(node) ? node.controls() : node.operands,
                      std::back_inserter(pending));
    if (update_of[id] != kNone) pending.push_back(update_of[id]);
    if (node.kind == NodeKind::kScanResult) {
      pending.push_back(program.nodes[node.operands[0]].carries()[*node.index]);
    }
  }
  return used;
}

// A loop has the dimensions of all its operands, and its consumers rely on them. This broadcasts an
// update along those that only the dropped operands had.
void RestoreDimensions(NodeId loop, Program& program) {
  DimensionSet kept;
  if (program.nodes[loop].IsScan()) kept = kept.With(program.nodes[loop].dimension);
  for (const NodeId id : program.nodes[loop].operands) kept = kept | program.nodes[id].dimensions;
  const size_t first_update = program.nodes[loop].carries().size();
  for (const DimensionId id : (program.nodes[loop].dimensions - kept).ids()) {
    Node broadcast = Broadcast(program.nodes[loop].operands[first_update], id);
    // This cannot fail, since the loop itself has as many dimensions.
    InferType(program, broadcast).IgnoreError();
    program.nodes[loop].operands[first_update] = static_cast<NodeId>(program.nodes.size());
    program.nodes.push_back(std::move(broadcast));
    program.locations.push_back(program.locations[loop]);
  }
}

}  // namespace

void DropUnusedCarries(Program& program) {
  const std::vector<bool> used = FindUsedNodes(program);
  // This runs backwards, so that a loop's results are renumbered before the loop changes.
  for (auto id = std::ssize(used) - 1; id >= 0; --id) {
    Node& node = program.nodes[id];
    if (!used[id]) continue;
    if (node.kind == NodeKind::kScanResult) {
      const auto before = program.nodes[node.operands[0]].carries().first(*node.index);
      node.index = std::ranges::count_if(before, [&](NodeId carry) { return used[carry]; });
    } else if (CanDropCarries(node)) {
      decltype(node.operands) kept;
      const size_t count = node.carries().size();
      for (size_t i = 0; i < node.operands.size(); ++i) {
        if (i >= 2 * count || used[node.carries()[i % count]]) kept.push_back(node.operands[i]);
      }
      node.operands = std::move(kept);
      RestoreDimensions(static_cast<NodeId>(id), program);
    }
  }
}

}  // namespace stencild::ir

#include "compiler/graph/costs.h"

#include <algorithm>
#include <set>
#include <utility>

namespace stencild::compiler {
namespace {

using ir::Node;
using ir::NodeId;
using ir::NodeKind;

constexpr int64_t kHighestCost = 1'000'000;

// Returns, for each node, in how many different columns its direct consumers read it, as far as
// constant shifts tell.
std::vector<int> CountColumnsRead(const ir::Program& program) {
  std::vector<int> shifts(program.nodes.size());
  std::vector<bool> is_read_in_place(program.nodes.size());
  for (const Node& node : program.nodes) {
    if (node.kind == NodeKind::kShift && node.operands.size() == 1 &&
        program.signature.dimensions[node.dimension].kind == DimensionKind::kHorizontal) {
      ++shifts[node.operands[0]];
    } else {
      for (const NodeId operand : node.operands) is_read_in_place[operand] = true;
    }
  }
  for (NodeId id = 0; id < shifts.size(); ++id) shifts[id] += is_read_in_place[id] ? 1 : 0;
  return shifts;
}

// Returns whether one computation of `root` costs more than `limit`. Unlike Cost::instructions,
// this counts an operand once for all the paths that lead to it through the same shifts.
bool CostsMoreThan(const ir::Program& program, const std::vector<Cost>& costs, NodeId root,
                   int64_t limit, int gather_cost) {
  // A node, and the nearest shift on the way to it.
  using Reached = std::pair<NodeId, NodeId>;
  std::set<Reached> seen;
  for (std::vector<Reached> pending = {{root, root}}; limit >= 0 && !pending.empty();) {
    const auto [id, shift] = pending.back();
    pending.pop_back();
    if (costs[id].instructions == 0 || !seen.emplace(id, shift).second) continue;
    const Node& node = program.nodes[id];
    if (costs[id].is_likely_stored) {
      --limit;
    } else if (node.kind == NodeKind::kReduce) {
      limit -= costs[id].instructions;
    } else {
      limit -= OwnCost(node, gather_cost);
      for (const NodeId operand : node.operands) {
        pending.emplace_back(operand, node.kind == NodeKind::kShift ? id : shift);
      }
    }
  }
  return limit < 0;
}

}  // namespace

int64_t OwnCost(const Node& node, int gather_cost) {
  if (node.kind == NodeKind::kGather) return gather_cost;
  if (node.kind == NodeKind::kShift || node.kind == NodeKind::kSlice ||
      node.kind == NodeKind::kBroadcast) {
    return 0;
  }
  if (node.kind != NodeKind::kApply) return 1;
  if (IsTranscendental(node.op, node.type)) return 30;
  using enum Operator;
  const bool divides = node.op == kDivide || node.op == kFloorDivide || node.op == kModulo ||
                       node.op == kFmod || node.op == kSqrt;
  return divides ? 8 : 1;
}

std::vector<Cost> Costs(const ir::Program& program, int gather_cost, int cost_of_storing) {
  const std::vector<int> columns = CountColumnsRead(program);
  std::vector<Cost> costs;
  for (const Node& node : program.nodes) {
    int64_t cost = OwnCost(node, gather_cost);
    for (const NodeId operand : node.operands) {
      cost += costs[operand].is_likely_stored ? 1 : costs[operand].instructions;
    }
    if (node.kind == NodeKind::kReduce) cost *= program.signature.dimensions[node.dimension].size;
    if (node.uniform || node.IsLoop()) cost = 0;
    const NodeId id = costs.size();
    costs.push_back({std::min(cost, kHighestCost)});
    const int repeats = columns[id] - 1;
    costs[id].is_likely_stored =
        node.kind == NodeKind::kRangedReduce ||
        (repeats > 0 && CostsMoreThan(program, costs, id, cost_of_storing / repeats, gather_cost));
  }
  return costs;
}

std::vector<bool> CallsMath(const ir::Program& program) {
  std::vector<bool> calls;
  for (const Node& node : program.nodes) {
    const auto passes_it_on = [&](NodeId operand) {
      return calls[operand] && program.nodes[operand].dimensions == node.dimensions;
    };
    calls.push_back(
        node.kind == NodeKind::kApply &&
        (IsTranscendental(node.op, node.type) || std::ranges::any_of(node.operands, passes_it_on)));
  }
  return calls;
}

std::vector<bool> LoadsSeveral(const ir::Program& program) {
  const ir::DimensionSet vertical =
      ir::DimensionsOfKind(program.signature, DimensionKind::kVertical);
  std::vector<int> loads;
  std::vector<bool> several;
  for (const Node& node : program.nodes) {
    int count = node.kind == NodeKind::kGather || node.kind == NodeKind::kReduce ? 2 : 0;
    for (const NodeId operand : node.operands) count += loads[operand];
    if (node.kind == NodeKind::kParameter || node.kind == NodeKind::kScanResult ||
        node.kind == NodeKind::kRangedReduce) {
      count = 1;
    }
    if ((node.dimensions & vertical).empty() || (node.dimensions - vertical).empty()) count = 0;
    loads.push_back(std::min(count, 2));
    several.push_back(count > 1);
  }
  return several;
}

}  // namespace stencild::compiler

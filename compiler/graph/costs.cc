#include "compiler/graph/costs.h"

#include <algorithm>

namespace stencild::compiler {
namespace {

using ir::Node;
using ir::NodeId;
using ir::NodeKind;

constexpr int64_t kHighestCost = 1'000'000;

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

std::vector<int64_t> Costs(const ir::Program& program, int gather_cost) {
  std::vector<int64_t> costs;
  for (const Node& node : program.nodes) {
    int64_t cost = OwnCost(node, gather_cost);
    for (const NodeId operand : node.operands) cost += costs[operand];
    if (node.kind == NodeKind::kReduce) cost *= program.signature.dimensions[node.dimension].size;
    if (node.uniform || node.IsLoop()) cost = 0;
    costs.push_back(std::min(cost, kHighestCost));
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
    if (node.kind == NodeKind::kParameter || node.kind == NodeKind::kScanResult) count = 1;
    if ((node.dimensions & vertical).empty() || (node.dimensions - vertical).empty()) count = 0;
    loads.push_back(std::min(count, 2));
    several.push_back(count > 1);
  }
  return several;
}

}  // namespace stencild::compiler

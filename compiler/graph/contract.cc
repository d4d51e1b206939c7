#include "compiler/graph/contract.h"

#include <algorithm>

#include "compiler/graph/field_sets.h"

namespace stencild::compiler {
namespace {

using ir::Node;
using ir::NodeId;
using ir::NodeKind;

std::vector<int> CountUses(const ir::Program& program, bool ignores_tests) {
  std::vector<int> uses(program.nodes.size());
  for (const Node& node : program.nodes) {
    if (ignores_tests && (node.Is(Operator::kIsFinite) || node.Is(Operator::kIsNan))) continue;
    for (const NodeId operand : node.operands) ++uses[operand];
  }
  for (const ir::Statement& statement : program.statements) {
    for (const ir::Assignment& assignment : statement.assignments) ++uses[assignment.value];
  }
  return uses;
}

// Returns, for each node, whether its value is a product, perhaps of another point. A power with a
// constant exponent counts, because it may be computed by multiplying.
std::vector<bool> FindProducts(const ir::Program& program) {
  std::vector<bool> products;
  for (const Node& node : program.nodes) {
    const bool moves = node.kind == NodeKind::kShift || node.kind == NodeKind::kGather ||
                       node.kind == NodeKind::kSlice || node.kind == NodeKind::kBroadcast;
    const bool is_power =
        node.Is(Operator::kPower) && program.nodes[node.operands[1]].kind == NodeKind::kConstant;
    products.push_back(node.Is(Operator::kMultiply) || is_power ||
                       (moves && products[node.operands[0]]));
  }
  return products;
}

bool IsFloatSum(const Node& node) {
  return IsFloat(node.type) && (node.Is(Operator::kAdd) || node.Is(Operator::kSubtract) ||
                                (node.kind == NodeKind::kReduce && node.op == Operator::kAdd));
}

// Whether `term` can be computed outside one of the loops around `sum`. It should then stay a value
// of its own.
bool CanBeHoisted(const Node& term, const Node& sum) {
  return term.uniform || term.carried != sum.carried || !(sum.dimensions - term.dimensions).empty();
}

}  // namespace

FusedProducts ContractProducts(const ir::Program& program, const Domains& domains,
                               bool ignores_tests) {
  const std::vector<int> uses = CountUses(program, ignores_tests);
  const std::vector<bool> products = FindProducts(program);
  const FieldSets fields(program, domains);
  FusedProducts fused(program.nodes.size());
  for (const Node& sum : program.nodes) {
    if (!IsFloatSum(sum)) continue;
    // If only one product of a * b - c * d were rounded, equal products would not cancel exactly,
    // and a cross product would no longer be antisymmetric.
    if (std::ranges::count_if(sum.operands, [&](NodeId id) { return products[id]; }) != 1) continue;
    for (const NodeId id : sum.operands) {
      const Node& term = program.nodes[id];
      fused[id] = term.Is(Operator::kMultiply) && uses[id] == 1 && !CanBeHoisted(term, sum) &&
                  !fields.IsCut(id);
    }
  }
  return fused;
}

}  // namespace stencild::compiler

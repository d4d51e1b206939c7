#include "tests/backends/random/shrink.h"

#include <utility>
#include <vector>

#include "base/values/arithmetic.h"
#include "ir/proto.h"

namespace stencild::random {
namespace {

std::vector<v1::Program> WithoutAnAssignment(const v1::Program& program) {
  std::vector<v1::Program> candidates;
  for (int i = 0; i < program.statements_size(); ++i) {
    const int count = program.statements(i).assign().assignments_size();
    for (int j = 0; j < count; ++j) {
      auto& statements = *candidates.emplace_back(program).mutable_statements();
      count == 1 ? statements.DeleteSubrange(i, 1)
                 : statements[i].mutable_assign()->mutable_assignments()->DeleteSubrange(j, 1);
    }
  }
  return candidates;
}

// In each of these, the node `id` has become the number one, or one of its own operands.
std::vector<v1::Program> WithoutNode(const v1::Program& program, int id) {
  const v1::Node& node = program.nodes(id);
  std::vector<v1::Program> candidates;
  v1::Node& one = *candidates.emplace_back(program).mutable_nodes(id);
  one.Clear();
  one.set_kind(v1::Node::CONSTANT);
  one.set_type(node.type());
  one.set_bits(Cast(1, static_cast<ScalarType>(node.type())).bits());
  for (const int operand : node.operands()) {
    if (program.nodes(operand).type() != node.type()) continue;
    // The builder drops a cast to the same type.
    v1::Node& cast = *candidates.emplace_back(program).mutable_nodes(id);
    cast.set_kind(v1::Node::APPLY);
    cast.set_op(v1::OPERATOR_CAST);
    cast.clear_operands();
    cast.add_operands(operand);
  }
  return candidates;
}

}  // namespace

ir::Program Shrink(ir::Program program, absl::FunctionRef<bool(const ir::Program&)> fails) {
  // The builder refuses a candidate that is ill-formed, and drops the nodes that it no longer
  // needs.
  const auto adopts_one = [&](const std::vector<v1::Program>& candidates, size_t most_nodes) {
    for (const v1::Program& message : candidates) {
      absl::StatusOr<ir::Program> candidate = ir::FromProto(message);
      if (!candidate.ok() || candidate->nodes.size() > most_nodes || !fails(*candidate)) continue;
      program = *std::move(candidate);
      return true;
    }
    return false;
  };
  for (bool has_shrunk = true; std::exchange(has_shrunk, false);) {
    while (adopts_one(WithoutAnAssignment(ir::ToProto(program)), program.nodes.size()))
      has_shrunk = true;
    for (auto id = static_cast<int>(program.nodes.size()) - 1; id >= 0; --id) {
      if (id >= program.nodes.size()) continue;
      has_shrunk |= adopts_one(WithoutNode(ir::ToProto(program), id), program.nodes.size() - 1);
    }
  }
  return program;
}

}  // namespace stencild::random

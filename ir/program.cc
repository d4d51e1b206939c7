#include "stencild/ir/program.h"

#include <set>

#include "ir/loop_nest.h"

namespace stencild::ir {

std::vector<ParameterId> Outputs(const Program& program) {
  std::set<ParameterId> outputs;
  for (const Statement& statement : program.statements) {
    for (const Assignment& assignment : statement.assignments) outputs.insert(assignment.target);
  }
  return {outputs.begin(), outputs.end()};
}

std::vector<NodeId> EnclosingScans(const Program& program) {
  return InnermostLoops(program.nodes, [](const Node& node) {
    return node.IsLoop() ? node.carries() : absl::Span<const NodeId>();
  });
}

}  // namespace stencild::ir

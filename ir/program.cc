#include "stencild/ir/program.h"

#include <set>

namespace stencild::ir {

std::vector<ParameterId> Outputs(const Program& program) {
  std::set<ParameterId> outputs;
  for (const Statement& statement : program.statements) {
    for (const Assignment& assignment : statement.assignments) outputs.insert(assignment.target);
  }
  return {outputs.begin(), outputs.end()};
}

std::vector<NodeId> EnclosingScans(const Program& program) {
  std::vector<NodeId> scans(program.nodes.size(), kNone);
  for (NodeId id = static_cast<NodeId>(program.nodes.size()) - 1; id >= 0; --id) {
    const Node& node = program.nodes[id];
    for (const NodeId operand : node.operands) {
      if (program.nodes[operand].carried) {
        scans[operand] = node.kind == NodeKind::kScan ? id : scans[id];
      }
    }
  }
  return scans;
}

}  // namespace stencild::ir

#include "compiler/graph/simplify.h"

#include <utility>
#include <vector>

#include "absl/container/flat_hash_set.h"

namespace stencild::compiler {

ir::Program DropIdleAssignments(ir::Program program) {
  for (ir::Statement& statement : program.statements) {
    absl::flat_hash_set<ParameterId> written;
    for (ir::Assignment& assignment : std::exchange(statement.assignments, {})) {
      const ir::Node& value = program.nodes[assignment.value];
      const bool idle = value.kind == ir::NodeKind::kParameter &&
                        value.parameter == assignment.target && !assignment.reduction &&
                        !written.contains(assignment.target);
      if (idle) continue;
      written.insert(assignment.target);
      statement.assignments.push_back(std::move(assignment));
    }
  }
  return program;
}

}  // namespace stencild::compiler

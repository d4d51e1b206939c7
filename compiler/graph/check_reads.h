// The checking mode, as a rewrite of the program, so that no backend needs to know of it.

#ifndef STENCILD_COMPILER_GRAPH_CHECK_READS_H_
#define STENCILD_COMPILER_GRAPH_CHECK_READS_H_

#include <vector>

#include "absl/status/statusor.h"
#include "stencild/ir/program.h"
#include "stencild/v1/artifact.pb.h"

namespace stencild::compiler {

struct CheckedProgram {
  ir::Program program;
  // For each of its nodes, the node of the original program that it came from.
  std::vector<ir::NodeId> origins;
  // As in v1::Plan.
  int fault_fields = 0;
  std::vector<v1::Plan::Fault> faults;
};

// Gives each value a shadow: zero, or the number of a bad read that the value depends on. Shadows
// follow the choices that the values make, so a bad read that nothing uses leaves no trace. Each
// assignment also reduces its shadow into a field of its own, which is added to the parameters.
absl::StatusOr<CheckedProgram> CheckReads(const ir::Program& program);

}  // namespace stencild::compiler

#endif  // STENCILD_COMPILER_GRAPH_CHECK_READS_H_

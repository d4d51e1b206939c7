// Fusion: which values get a kernel and memory of their own. All others are computed in registers
// wherever they are used.

#ifndef STENCILD_COMPILER_GRAPH_SCHEDULE_H_
#define STENCILD_COMPILER_GRAPH_SCHEDULE_H_

#include <limits>
#include <vector>

#include "compiler/graph/domains.h"
#include "compiler/machine.h"
#include "stencild/ir/program.h"

namespace stencild::compiler {

struct Temporary {
  ir::NodeId node = kNone;
  v1::Plan::Buffer::Reason reason = v1::Plan::Buffer::NO_REASON;
};

// The work of one kernel. It has either temporaries or assignments.
struct Task {
  // One scan, or values with the same dimensions that are cheaper to store than to compute again.
  std::vector<Temporary> temporaries;
  // Places in the statement's list, all with one domain.
  std::vector<int> assignments;
};

// For each statement, its stages in an order in which they can run.
using Schedule = std::vector<std::vector<Task>>;

// How much may share a kernel. Lower numbers leave fewer values alive at once.
struct Fusion {
  // Costs count simple instructions. Sending a value through memory costs about this many.
  int temporary_cost = 96;
  int most_assignments = std::numeric_limits<int>::max();
};

Schedule Fuse(const ir::Program& program, const Domains& domains, const Fusion& fusion,
              const Machine& machine, bool levels_are_contiguous);

}  // namespace stencild::compiler

#endif  // STENCILD_COMPILER_GRAPH_SCHEDULE_H_

// Fusion: which values get a kernel and memory of their own. All others are computed in registers
// wherever they are used.

#ifndef STENCILD_COMPILER_SCHEDULE_H_
#define STENCILD_COMPILER_SCHEDULE_H_

#include <limits>
#include <vector>

#include "compiler/domains.h"
#include "ir/program.h"

namespace stencild::compiler {

struct Stage {
  // A scan, or a value that is cheaper to store than to compute again. Or kNone, and then the
  // stage makes `assignments`: places in its statement's list, all with one domain.
  ir::NodeId temporary = kNone;
  std::vector<int> assignments;
};

// For each statement, its stages in an order in which they can run.
using Schedule = std::vector<std::vector<Stage>>;

// How much may share a kernel. Lower numbers leave fewer values alive at once.
struct Fusion {
  // Costs count simple instructions. Sending a value through memory costs about this many.
  int temporary_cost = 96;
  int most_assignments = std::numeric_limits<int>::max();
};

Schedule Fuse(const ir::Program& program, const Domains& domains, const Fusion& fusion);

}  // namespace stencild::compiler

#endif  // STENCILD_COMPILER_SCHEDULE_H_

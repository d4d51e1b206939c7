// Fusion: decides which values are stored in temporaries, and which kernel computes each of them.
//
// By default a value is not stored. It is computed in registers wherever it is used, so a value
// that is read at two points is computed twice. It is stored if that repeated work would cost more
// than a trip through memory. The results of a loop are always stored, unless it lies within
// another loop, and so is the result of a reduction over ranges.
//
// The result is a list of tasks for each statement. A task is the work of one kernel. On a CPU:
//
//   Before:  let cheap = a + b;
//            let costly = exp(log(a));
//            out = cheap[I - 1] + cheap[I + 1] + costly[I - 1] + costly[I + 1];
//   After:   task 0:  tmp = exp(log(a))
//            task 1:  out = (a + b)[I - 1] + (a + b)[I + 1] + tmp[I - 1] + tmp[I + 1]
//
// Each statement is scheduled on its own, so statements never share a value. schedule.cc describes
// the algorithm.

#ifndef STENCILD_COMPILER_GRAPH_SCHEDULE_H_
#define STENCILD_COMPILER_GRAPH_SCHEDULE_H_

#include <limits>
#include <map>
#include <vector>

#include "base/tuning.h"
#include "compiler/graph/contract.h"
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
  // Either one loop, one reduction over ranges, or values with the same dimensions that are to be
  // stored.
  std::vector<Temporary> temporaries;
  // Indices into the statement's assignments. They all have the same domain.
  std::vector<int> assignments;
};

// For each statement, its tasks in an order in which they can run.
using Schedule = std::vector<std::vector<Task>>;

// Limits on how much work shares a kernel. Lower numbers leave fewer values live at once, and so
// need fewer registers.
struct Fusion {
  // The cost of sending a value through main memory, in simple instructions.
  int temporary_cost = 96;
  // The most assignments that one task may have.
  int most_assignments = std::numeric_limits<int>::max();
};

// The limits of the statements that do not have the default ones, by their indices.
using FusionLimits = std::map<int, Fusion>;

// `levels_are_contiguous` says whether most fields are contiguous along a vertical dimension.
Schedule Fuse(const ir::Program& program, const Domains& domains, const FusedProducts& products,
              const FusionLimits& limits, const Tuning& tuning, const Machine& machine,
              bool levels_are_contiguous);

}  // namespace stencild::compiler

#endif  // STENCILD_COMPILER_GRAPH_SCHEDULE_H_

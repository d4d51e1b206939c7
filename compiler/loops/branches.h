// Finds the instructions that only one side of a select needs, so that they can be skipped when no
// vector lane takes that side.
//
//   Before:  e = exp(x); l = log(x); out = select(c, e, l)
//   After:   if any lane has c:      e = exp(x)
//            if any lane has not c:  l = log(x)
//            out = select(c, e, l)
//
// The select stays, so no result changes. The same mechanism keeps the work of a concat_where
// within its range, without a second copy of the loop. A branch is made only if the work costs more
// than the test. A CPU predicts a branch on coordinates well, so that kind is added around cheaper
// code too. On a GPU each thread takes a branch by itself, and the loads inside cannot overlap with
// those outside. There, a branch on coordinates must be worth it for its arithmetic alone.

#ifndef STENCILD_COMPILER_LOOPS_BRANCHES_H_
#define STENCILD_COMPILER_LOOPS_BRANCHES_H_

#include "compiler/loops/loops.h"
#include "compiler/machine.h"

namespace stencild::compiler {

// Reorders the instructions so that those of each branch are adjacent, and fills in `branches`.
Kernel FindBranches(Kernel kernel, const Machine& machine);

}  // namespace stencild::compiler

#endif  // STENCILD_COMPILER_LOOPS_BRANCHES_H_

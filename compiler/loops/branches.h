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
// than the test. A branch on data is often mispredicted, so it is added only around more expensive
// code than a branch on coordinates.

#ifndef STENCILD_COMPILER_LOOPS_BRANCHES_H_
#define STENCILD_COMPILER_LOOPS_BRANCHES_H_

#include "compiler/loops/loops.h"

namespace stencild::compiler {

// Reorders the instructions so that those of each branch are adjacent, and fills in `branches`.
Kernel FindBranches(Kernel kernel);

}  // namespace stencild::compiler

#endif  // STENCILD_COMPILER_LOOPS_BRANCHES_H_

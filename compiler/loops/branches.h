#ifndef STENCILD_COMPILER_LOOPS_BRANCHES_H_
#define STENCILD_COMPILER_LOOPS_BRANCHES_H_

#include "compiler/loops/loops.h"

namespace stencild::compiler {

// Gathers the instructions that serve only one side of a select, and makes them a Branch if they
// cost more than testing for it. So a region's work stays within that region, and physics is
// skipped where no lane needs it. No value that matters changes.
Kernel FindBranches(Kernel kernel);

}  // namespace stencild::compiler

#endif  // STENCILD_COMPILER_LOOPS_BRANCHES_H_

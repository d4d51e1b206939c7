// Removes assignments of a field to itself, which would load and store it for nothing.
//
//   Before:  a = a, b = a + 1;
//   After:   b = a + 1;
//
// In `a = 0, a = a;` the second assignment stays, because it restores what the first overwrites.

#ifndef STENCILD_COMPILER_GRAPH_SIMPLIFY_H_
#define STENCILD_COMPILER_GRAPH_SIMPLIFY_H_

#include "stencild/ir/program.h"

namespace stencild::compiler {

// Nodes keep their numbers, so some of them may be left unused.
ir::Program DropIdleAssignments(ir::Program program);

}  // namespace stencild::compiler

#endif  // STENCILD_COMPILER_GRAPH_SIMPLIFY_H_

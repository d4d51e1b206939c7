#ifndef STENCILD_COMPILER_GRAPH_SIMPLIFY_H_
#define STENCILD_COMPILER_GRAPH_SIMPLIFY_H_

#include "stencild/ir/program.h"

namespace stencild::compiler {

// Drops each assignment of a field to itself, unless it undoes an earlier one of its statement.
// Nodes keep their numbers, so some may be left dead.
ir::Program DropIdleAssignments(ir::Program program);

}  // namespace stencild::compiler

#endif  // STENCILD_COMPILER_GRAPH_SIMPLIFY_H_

#ifndef STENCILD_COMPILER_LOOPS_COLUMN_GROUPS_H_
#define STENCILD_COMPILER_LOOPS_COLUMN_GROUPS_H_

#include "compiler/loops/loops.h"
#include "compiler/lower/loop_order.h"
#include "stencild/base/signature.h"

namespace stencild::compiler {

// Puts the kernels into column groups, and finds the temporaries that need only cover a tile.
//
// It takes different parameters to be different memory. Where a call has it otherwise, the runtime
// does without tiles.
LoopProgram GroupColumns(LoopProgram program, const Signature& signature, const LoopOrder& order);

}  // namespace stencild::compiler

#endif  // STENCILD_COMPILER_LOOPS_COLUMN_GROUPS_H_

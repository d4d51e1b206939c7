#ifndef STENCILD_COMPILER_GROUPS_H_
#define STENCILD_COMPILER_GROUPS_H_

#include "base/signature.h"
#include "compiler/loop_order.h"
#include "compiler/loops.h"

namespace stencild::compiler {

// Puts the kernels into column groups, and finds the temporaries that need only cover a tile.
//
// It takes different parameters to be different memory. Where a call has it otherwise, the runtime
// does without tiles.
LoopProgram GroupColumns(LoopProgram program, const Signature& signature, const LoopOrder& order);

}  // namespace stencild::compiler

#endif  // STENCILD_COMPILER_GROUPS_H_

#ifndef STENCILD_COMPILER_LOOPS_SINK_LEVELS_H_
#define STENCILD_COMPILER_LOOPS_SINK_LEVELS_H_

#include "compiler/loops/loops.h"
#include "stencild/base/signature.h"

namespace stencild::compiler {

// Where vectors run across columns that have neighbours, moves the loop over the levels inside the
// vector loop, as a sweep that carries nothing. The neighbours and their weights are then looked up
// once for several levels.
LoopProgram SinkLevels(LoopProgram program, const Signature& signature);

}  // namespace stencild::compiler

#endif  // STENCILD_COMPILER_LOOPS_SINK_LEVELS_H_

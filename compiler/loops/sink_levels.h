// Moves the loop over levels inside the vector loop, in kernels that gather through a neighbour
// table while their vector lanes are different columns. The neighbours and their weights are then
// looked up once for several levels.
//
//   Before:  for k: for vector of cells: n = table[cell]; out[cell, k] = a[n, k]
//   After:   for vector of cells: n = table[cell]; for k: out[cell, k] = a[n, k]
//
// The loop over levels becomes a sweep without carries. The runtime runs it in blocks of levels,
// which limits the number of memory streams that are in use at once.

#ifndef STENCILD_COMPILER_LOOPS_SINK_LEVELS_H_
#define STENCILD_COMPILER_LOOPS_SINK_LEVELS_H_

#include "base/tuning.h"
#include "compiler/loops/loops.h"
#include "stencild/base/signature.h"

namespace stencild::compiler {

LoopProgram SinkLevels(LoopProgram program, const Signature& signature, const Tuning& tuning);

}  // namespace stencild::compiler

#endif  // STENCILD_COMPILER_LOOPS_SINK_LEVELS_H_

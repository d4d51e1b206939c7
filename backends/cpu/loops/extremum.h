// Emits a minimum or a maximum along the contiguous dimension, with its vectors along the sweep.
//
//   Before:  for k:  best = max(best, a[k])
//   After:   for k by 8:  best[0:8] = max(best[0:8], a[k:k+8])
//            best = the maximum of the eight lanes
//
// A fold in ascending order keeps the first of two zeros, whatever their signs, and the last of
// several NaNs. Where the order could matter in either way, the fold is repeated in that order.

#ifndef STENCILD_BACKENDS_CPU_LOOPS_EXTREMUM_H_
#define STENCILD_BACKENDS_CPU_LOOPS_EXTREMUM_H_

#include "backends/cpu/llvm/module.h"
#include "compiler/loops/loops.h"

namespace stencild::backends::cpu {

// Requires: the kernel's sweep has `extremum_in_lanes`.
void EmitExtremum(const compiler::Kernel& kernel, const v1::Plan& plan, Module& module);

}  // namespace stencild::backends::cpu

#endif  // STENCILD_BACKENDS_CPU_LOOPS_EXTREMUM_H_

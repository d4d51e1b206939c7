// Joins a kernel's two innermost loops if the vector loop is short and the arrays are dense, so
// that a vector can span several columns.
//
//   Before:  for i in 0:1000: for k in 0:3:     out[i, k] = exp(a[i + 1, k])
//   After:   for i in 0:1:    for k in 0:3000:  out[i, k] = exp(a[i + 1, k])
//
// Only the ranges and the extents of the buffers change, so this is decided as the kernel starts,
// and needs no second copy of its code.

#ifndef STENCILD_BACKENDS_CPU_LOOPS_FLATTEN_H_
#define STENCILD_BACKENDS_CPU_LOOPS_FLATTEN_H_

#include "backends/cpu/memory/memory.h"

namespace stencild::backends::cpu {

// Does nothing unless the kernel uses the coordinates of those loops only to access its own level,
// in its own column or one at a constant distance.
void FlattenIfDense(Module& module, const compiler::Kernel& kernel, Memory& memory, int lanes,
                    Range& outer, Range& inner);

}  // namespace stencild::backends::cpu

#endif  // STENCILD_BACKENDS_CPU_LOOPS_FLATTEN_H_

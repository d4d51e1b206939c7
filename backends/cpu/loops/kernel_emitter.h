// Emits a kernel as an LLVM function whose innermost parallel loop runs on vectors.
//
//   Before:  for i, k: out[i, k] = a[i, k + 1]
//   After:   for i:
//              if no load of column i can leave its buffer:
//                for k by 4:  out[i, k:k+4] = a[i, k+1:k+5]
//              else:
//                for k by 4:  the same, with masked loads and stores
//
// So the vector loop's body is emitted twice: without masks for the interior, which interior.h
// finds, and with masks for the rest. Both copies do the same arithmetic, so a point's value does
// not depend on which of them computes it. A kernel with edges (edges.h) gets a third copy.
//
// A sweep lies inside the vector loop, unless it goes by rows (rows.h).

#ifndef STENCILD_BACKENDS_CPU_LOOPS_KERNEL_EMITTER_H_
#define STENCILD_BACKENDS_CPU_LOOPS_KERNEL_EMITTER_H_

#include "backends/cpu/llvm/module.h"
#include "compiler/loops/loops.h"

namespace stencild::backends::cpu {

// Adds `kernel` to `module`, with the signature of a KernelFunction.
void EmitKernel(const compiler::Kernel& kernel, const v1::Plan& plan, Module& module);

}  // namespace stencild::backends::cpu

#endif  // STENCILD_BACKENDS_CPU_LOOPS_KERNEL_EMITTER_H_

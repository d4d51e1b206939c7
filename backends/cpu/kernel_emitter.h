#ifndef STENCILD_BACKENDS_CPU_KERNEL_EMITTER_H_
#define STENCILD_BACKENDS_CPU_KERNEL_EMITTER_H_

#include "backends/cpu/module.h"
#include "compiler/loops/loops.h"

namespace stencild::backends::cpu {

// Adds `kernel` to `module`, as a KernelFunction whose innermost parallel loop runs on vectors.
//
// That loop's body is emitted twice: without masks for the interior, and with them for the little
// that could reach past the range or past a buffer. Both do the same arithmetic, so a point's
// value does not depend on which of them computes it.
void EmitKernel(const compiler::Kernel& kernel, const v1::Plan& plan, Module& module);

}  // namespace stencild::backends::cpu

#endif  // STENCILD_BACKENDS_CPU_KERNEL_EMITTER_H_

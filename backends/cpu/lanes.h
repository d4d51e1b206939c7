#ifndef STENCILD_BACKENDS_CPU_LANES_H_
#define STENCILD_BACKENDS_CPU_LANES_H_

#include "compiler/loops/loops.h"
#include "compiler/machine.h"

namespace stencild::backends::cpu {

// How many points the kernel's vector loop takes at once: a power of two of registers, full of its
// widest floats. The choice changes no result.
int LaneCount(const compiler::Kernel& kernel, const v1::Plan& plan,
              const compiler::Machine& machine);

}  // namespace stencild::backends::cpu

#endif  // STENCILD_BACKENDS_CPU_LANES_H_

// Chooses how many points a kernel's vector loop computes at once. The usual choice fills one
// register. A kernel that would mostly wait for its own results takes two or four registers, whose
// instructions are independent and can overlap. For f64 with 32-byte registers:
//
//   out = a + b                 4 lanes, or 8 if the loop's length is known to be a multiple of 8
//   a small scan                8 lanes
//   a long chain of exp, log    16 lanes, or 4 in a scan that goes by rows

#ifndef STENCILD_BACKENDS_CPU_LOOPS_LANES_H_
#define STENCILD_BACKENDS_CPU_LOOPS_LANES_H_

#include "base/tuning.h"
#include "compiler/loops/loops.h"
#include "compiler/machine.h"

namespace stencild::backends::cpu {

// Returns the number of lanes, which is a power of two. The choice changes no result.
int LaneCount(const compiler::Kernel& kernel, const v1::Plan& plan,
              const compiler::Machine& machine, const Tuning& tuning);

}  // namespace stencild::backends::cpu

#endif  // STENCILD_BACKENDS_CPU_LOOPS_LANES_H_

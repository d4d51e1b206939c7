// Decides whether a kernel first attempts its work with the dialect's quick divisions.
//
//   for k:
//     if (Doubt doubt; true) {
//       q = Divide(a[k], b[k], doubt)
//       if (!doubt.Any()) { out[k] = q; continue; }
//     }
//     out[k] = a[k] / b[k]
//
// Both ways give the same bits. Only a thread that meets an extreme operand takes the second.

#ifndef STENCILD_BACKENDS_GPU_ATTEMPT_H_
#define STENCILD_BACKENDS_GPU_ATTEMPT_H_

#include "backends/gpu/dialect.h"
#include "backends/gpu/tiling.h"
#include "compiler/loops/loops.h"

namespace stencild::backends::gpu {

struct Attempt {
  bool is_made = false;
  // A sweep's carries must outlast each level's attempt. If this is set, they wait in shared
  // memory, and leave their registers to the arithmetic.
  bool parks_carries = false;
};

Attempt PlanAttempt(const compiler::Kernel& kernel, const Tiling& tiling, const Dialect& dialect);

// Returns whether an attempt computes `instruction` with Divide().
bool HasQuickForm(const compiler::Instruction& instruction);

}  // namespace stencild::backends::gpu

#endif  // STENCILD_BACKENDS_GPU_ATTEMPT_H_

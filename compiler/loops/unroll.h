// Unrolls a kernel over several points, for a GPU thread that computes them all. What the points
// have in common, such as a column's neighbours or a shifted load, is computed once.
//
//   Before:  out[k] = a[k] + a[k + 1]
//   After:   x = a[k + 1]; out[k] = a[k] + x; out[k + 1] = x + a[k + 2]

#ifndef STENCILD_COMPILER_LOOPS_UNROLL_H_
#define STENCILD_COMPILER_LOOPS_UNROLL_H_

#include <vector>

#include "absl/types/span.h"
#include "compiler/loops/loops.h"

namespace stencild::compiler {

// For each of a kernel's loops, how far a point lies from the kernel's own.
using Displacement = std::vector<int>;

// Returns a kernel that does the work of `kernel` at each of `points`. Its stores are those of the
// first point, then those of the second, and so on. It serves only to emit code, so it lacks the
// members that say how a kernel is launched.
Kernel Unroll(const Kernel& kernel, absl::Span<const Displacement> points);

}  // namespace stencild::compiler

#endif  // STENCILD_COMPILER_LOOPS_UNROLL_H_

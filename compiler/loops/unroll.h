#ifndef STENCILD_COMPILER_LOOPS_UNROLL_H_
#define STENCILD_COMPILER_LOOPS_UNROLL_H_

#include <vector>

#include "absl/types/span.h"
#include "compiler/loops/loops.h"

namespace stencild::compiler {

// For each of a kernel's loops, how far a point lies from the kernel's own.
using Displacement = std::vector<int>;

// A kernel that does the work of `kernel` at each of `points`. What they have in common, such as a
// column's neighbours or a shifted value, is computed once. Its stores are those of the first
// point, then those of the second, and so on.
Kernel Unroll(const Kernel& kernel, absl::Span<const Displacement> points);

}  // namespace stencild::compiler

#endif  // STENCILD_COMPILER_LOOPS_UNROLL_H_

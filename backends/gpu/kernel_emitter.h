// Emits one kernel as C++ text. In outline:
//
//   Before:  for i: out[i] = 2 * a[i]
//   After:   struct kernel_parameters { f64* address0; f64* address1; i64 size0; ... };
//            void kernel(const kernel_parameters p) {
//              const i64 at0 = GroupIndex() * 256 + Thread0();
//              if (at0 >= p.size0) return;
//              const i64 i = p.start0 + at0;
//              const f64 x = p.address0[Clamp(p.origin0 + Offset(i), p.last0)];
//              p.address1[p.origin1 + Offset(i)] = 2 * x;
//            }
//
// Offsets into buffers are unsigned and wrap around. They are exact whenever the true offset lies
// in the buffer, so 32 bits are enough for any coordinates. A load is clamped to its buffer's span,
// and so needs no branch.

#ifndef STENCILD_BACKENDS_GPU_KERNEL_EMITTER_H_
#define STENCILD_BACKENDS_GPU_KERNEL_EMITTER_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "backends/gpu/dialect.h"
#include "backends/gpu/function.h"
#include "backends/gpu/parameters.h"
#include "backends/gpu/tiling.h"
#include "compiler/loops/loops.h"

namespace stencild::backends::gpu {

// Returns the text of the kernel's struct and of its function, or its three functions if it is a
// reduction. The numbers that it needs from the runtime are added to `parameters`, and its
// functions to `functions`. Requires: `kernel` comes from CodeOfThread() with the same tiling.
absl::StatusOr<std::string> EmitKernel(const compiler::Kernel& kernel, const Tiling& tiling,
                                       const v1::Plan& plan, const Dialect& dialect,
                                       Parameters& parameters, std::vector<Function>& functions);

}  // namespace stencild::backends::gpu

#endif  // STENCILD_BACKENDS_GPU_KERNEL_EMITTER_H_

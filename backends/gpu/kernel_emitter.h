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

// The text of `kernel`: its struct, and its function, or the three of a reduction. What it needs of
// the runtime is entered in `parameters`, and its functions in `functions`.
//
// Offsets into buffers wrap around, and are exact wherever the true offset lies in the buffer, so
// 32 bits serve any coordinates. A load is clamped to its buffer's span, and so needs no branch.
absl::StatusOr<std::string> EmitKernel(const compiler::Kernel& kernel, const Tiling& tiling,
                                       const v1::Plan& plan, const Dialect& dialect,
                                       Parameters& parameters, std::vector<Function>& functions);

}  // namespace stencild::backends::gpu

#endif  // STENCILD_BACKENDS_GPU_KERNEL_EMITTER_H_

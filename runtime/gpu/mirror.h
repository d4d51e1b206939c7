#ifndef STENCILD_RUNTIME_GPU_MIRROR_H_
#define STENCILD_RUNTIME_GPU_MIRROR_H_

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/types/span.h"
#include "runtime/gpu/device.h"
#include "stencild/base/array.h"

namespace stencild::runtime {

// Copies the host arrays among `arguments` to `device`, calls `run` with the copies, waits for the
// default stream, and copies the writable ones back, even if `run` fails. The copies have the same
// strides, and overlap as the originals do. Their tables have no `contents_id`.
absl::Status WithDeviceCopies(const GpuDevice& device, absl::Span<const Argument> arguments,
                              absl::FunctionRef<absl::Status(absl::Span<const Argument>)> run);

}  // namespace stencild::runtime

#endif  // STENCILD_RUNTIME_GPU_MIRROR_H_

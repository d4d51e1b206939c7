#ifndef STENCILD_RUNTIME_CUDA_WORKSPACE_H_
#define STENCILD_RUNTIME_CUDA_WORKSPACE_H_

#include <cstdint>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "runtime/cuda/device.h"
#include "stencild/base/stream.h"

namespace stencild::runtime::cuda {

// Lends `enqueue` device memory, aligned to 256 bytes and not zeroed, for the work that it puts on
// `stream`. The memory comes from a pool that all programs share, so a call like an earlier one
// neither allocates nor waits for the device. A stream that is being captured into a graph is
// refused. Thread-safe. Requires: bytes > 0.
absl::Status WithWorkspace(const Device& device, int64_t bytes, Stream stream,
                           absl::FunctionRef<absl::Status(char*)> enqueue);

}  // namespace stencild::runtime::cuda

#endif  // STENCILD_RUNTIME_CUDA_WORKSPACE_H_

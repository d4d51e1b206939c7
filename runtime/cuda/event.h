#ifndef STENCILD_RUNTIME_CUDA_EVENT_H_
#define STENCILD_RUNTIME_CUDA_EVENT_H_

#include <memory>

#include "absl/status/statusor.h"
#include "runtime/gpu/workspace_pool.h"

namespace stencild::runtime::cuda {

// Returns a fence that is a CUDA event in the current context. That context must also be current
// whenever the fence is used or destroyed.
absl::StatusOr<std::unique_ptr<Fence>> MakeEvent();

}  // namespace stencild::runtime::cuda

#endif  // STENCILD_RUNTIME_CUDA_EVENT_H_

#ifndef STENCILD_RUNTIME_CUDA_EXECUTABLE_H_
#define STENCILD_RUNTIME_CUDA_EXECUTABLE_H_

#include <memory>

#include "runtime/cuda/device.h"
#include "runtime/executable.h"

namespace stencild::runtime::cuda {

// Returns the device on which a call with `arguments` runs: that of the first array with elements,
// or the current device if there is no such array. Fails if that array is in host memory.
absl::StatusOr<const Device*> DeviceOf(const Signature& signature,
                                       absl::Span<const Argument> arguments);

// Loads an artifact of the CUDA backend. A call runs on the device that holds its arrays. The first
// call on each device loads the code there.
absl::StatusOr<std::unique_ptr<Executable>> Load(v1::Artifact artifact, Signature signature,
                                                 const std::string& name);

}  // namespace stencild::runtime::cuda

#endif  // STENCILD_RUNTIME_CUDA_EXECUTABLE_H_

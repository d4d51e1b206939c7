#ifndef STENCILD_RUNTIME_CUDA_EXECUTABLE_H_
#define STENCILD_RUNTIME_CUDA_EXECUTABLE_H_

#include <memory>

#include "runtime/executable.h"

namespace stencild::runtime::cuda {

// Loads an artifact of the CUDA backend. A call runs on the device that holds its arrays, and the
// first on each device loads the code there.
absl::StatusOr<std::unique_ptr<Executable>> Load(v1::Artifact artifact, Signature signature);

}  // namespace stencild::runtime::cuda

#endif  // STENCILD_RUNTIME_CUDA_EXECUTABLE_H_

#ifndef STENCILD_RUNTIME_CPU_EXECUTABLE_H_
#define STENCILD_RUNTIME_CPU_EXECUTABLE_H_

#include <memory>

#include "runtime/executable.h"

namespace stencild::runtime::cpu {

// Loads an artifact of the CPU backend, whose kernels run on OpenMP's threads.
absl::StatusOr<std::unique_ptr<Executable>> Load(v1::Artifact artifact, Signature signature,
                                                 const std::string& name);

}  // namespace stencild::runtime::cpu

#endif  // STENCILD_RUNTIME_CPU_EXECUTABLE_H_

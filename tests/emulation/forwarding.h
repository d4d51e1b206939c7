#ifndef STENCILD_TESTS_EMULATION_FORWARDING_H_
#define STENCILD_TESTS_EMULATION_FORWARDING_H_

#include <string>

#include "absl/status/statusor.h"
#include "stencild/v1/artifact.pb.h"

namespace stencild::emulation {

// Turns an artifact for another processor into one for x86-64, each of whose kernels has the guest
// call the original. So the runtime of this process plans the launch, and the guest runs the code.
//
// The shell command `guest` starts it, once for all artifacts. If the guest dies, as it does when a
// kernel crashes, so does this process.
absl::StatusOr<v1::Artifact> ForwardKernels(v1::Artifact artifact, const std::string& guest);

}  // namespace stencild::emulation

#endif  // STENCILD_TESTS_EMULATION_FORWARDING_H_

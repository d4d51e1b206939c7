// Runs the tests of the CPU backend on a target that this host lacks.

#ifndef STENCILD_TESTS_EMULATION_TEST_TARGET_H_
#define STENCILD_TESTS_EMULATION_TEST_TARGET_H_

#include <string>

#include "absl/status/statusor.h"
#include "stencild/ir/program.h"
#include "stencild/v1/artifact.pb.h"

namespace stencild::emulation {

// An artifact that this process can load, and that runs the code for `target`, whichever `variant`
// names. If $STENCILD_TEST_GUEST is set, it is the command that starts a guest to run the code.
//
// Beside the backend's targets there is "x86-64-v4-on-avx2": the vectors of x86-64-v4, which LLVM
// splits in two.
absl::StatusOr<v1::Artifact> CompileForTestTarget(const std::string& target,
                                                  const ir::Program& program, v1::Variant variant);

}  // namespace stencild::emulation

#endif  // STENCILD_TESTS_EMULATION_TEST_TARGET_H_

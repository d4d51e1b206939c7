// The daemon's only interface to the compiler. It turns a request into a cache key and an artifact.

#ifndef STENCILD_BACKENDS_COMPILATION_H_
#define STENCILD_BACKENDS_COMPILATION_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "stencild/ir/program.h"
#include "stencild/v1/artifact.pb.h"

namespace stencild::backends {

struct BackendInfo {
  std::string name;
  // The version of the backend's toolchain, as text for people.
  std::string version;
  std::vector<std::string> targets;
  // The reason why the backend cannot compile on this host. It is empty if the backend can.
  std::string unavailable;
};

std::vector<BackendInfo> ListBackends();

// A request that has been verified, with its defaults filled in.
struct Compilation {
  ir::Program program;
  v1::Variant variant;
  std::string toolchain_version;
  // 64 hexadecimal digits. Compilations with equal keys give equal artifacts.
  std::string key;
};

// Verifies a request and computes its key. Fails with INVALID_ARGUMENT for a bad program or
// variant, and with FAILED_PRECONDITION for an ABI or an option that this build does not know, or a
// toolchain that is missing. It takes linear time and runs no code generator, so the daemon may
// call it in its own process. Thread-safe.
absl::StatusOr<Compilation> Prepare(const v1::Program& program, const v1::Variant& variant);

// Returns the parts of the artifact that need no compiler: all but the code and the plan.
v1::Artifact ArtifactHeader(const Compilation& compilation);

// Returns a serialised v1::Artifact. A code generator may abort or run away, so the daemon calls
// this in a worker process. Thread-safe.
absl::StatusOr<std::string> Compile(const Compilation& compilation);

// Compiles as Compile() does, and returns the intermediate result at `stage` as text. If there is
// no such stage, the error lists those that exist. Unlike an artifact, the text may hold the
// program's name.
absl::StatusOr<std::string> PrintStage(const Compilation& compilation, const std::string& stage);

}  // namespace stencild::backends

#endif  // STENCILD_BACKENDS_COMPILATION_H_

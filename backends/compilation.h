// The daemon's whole view of the compiler: from a request to a cache key, and to an artifact.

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
  // Of the backend's toolchain, for people.
  std::string version;
  std::vector<std::string> targets;
  // If not empty, why it cannot compile here.
  std::string unavailable;
};

std::vector<BackendInfo> ListBackends();

// A request that has been verified, with its defaults filled in.
struct Compilation {
  ir::Program program;
  v1::Variant variant;
  // 64 hexadecimal digits. Compilations with equal keys give equal artifacts.
  std::string key;
};

// Fails with INVALID_ARGUMENT for a bad program or variant, and with FAILED_PRECONDITION for an
// ABI that this build cannot serve or a toolchain that is missing. It takes linear time and runs no
// code generator, so the daemon may call it in its own process. Thread-safe.
absl::StatusOr<Compilation> Prepare(const v1::Program& program, const v1::Variant& variant);

// Returns a serialised v1::Artifact. A code generator may abort or run away, so the daemon calls
// this in a worker process. Thread-safe.
absl::StatusOr<std::string> Compile(const Compilation& compilation);

// Compiles likewise, and returns what `stage` has made, as text. If there is no such stage, the
// error lists those that there are. Unlike an artifact, the text may hold the program's name.
absl::StatusOr<std::string> PrintStage(const Compilation& compilation, const std::string& stage);

}  // namespace stencild::backends

#endif  // STENCILD_BACKENDS_COMPILATION_H_

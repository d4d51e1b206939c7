#ifndef STENCILD_BACKENDS_BACKEND_H_
#define STENCILD_BACKENDS_BACKEND_H_

#include <string>
#include <vector>

#include "absl/status/status.h"
#include "ir/program.h"
#include "stencild/v1/artifact.pb.h"

namespace stencild::backends {

struct Backend {
  std::string name;
  // Of the toolchain. It is part of the cache key.
  std::string version;
  std::vector<std::string> targets;

  // Adds what the runtime needs to `artifact`, whose variant is complete and has been checked.
  // Equal inputs give equal bytes. Thread-safe.
  absl::Status (*compile)(const ir::Program& program, v1::Artifact& artifact);
};

}  // namespace stencild::backends

#endif  // STENCILD_BACKENDS_BACKEND_H_

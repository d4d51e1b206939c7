// What a backend provides to the daemon. Each backend is one entry in the table in compilation.cc,
// and all that sets it apart from the others is a member of Backend.

#ifndef STENCILD_BACKENDS_BACKEND_H_
#define STENCILD_BACKENDS_BACKEND_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "base/tuning.h"
#include "base/values/layout.h"
#include "compiler/trace.h"
#include "stencild/ir/program.h"
#include "stencild/v1/artifact.pb.h"

namespace stencild::backends {

struct Toolchain {
  // The version is part of the cache key.
  std::string version;
  std::vector<std::string> targets;
};

struct Backend {
  std::string name;
  // The dimension that is taken to be contiguous if a variant gives no layout.
  Contiguous default_layout = Contiguous::kVertical;
  // Which knobs of a tuning it has.
  Hardware hardware = Hardware::kCpu;
  // Whether a variant may set `simd_attribute`.
  bool takes_simd_attribute = false;
  // Returns an error if this backend cannot use the variant's work group or SIMD width. It needs no
  // toolchain. If it is null, the backend takes no work group, SIMD width or wide offsets.
  absl::Status (*check_work_group)(const v1::Variant& variant) = nullptr;

  // Finds the backend's toolchain, or fails with the reason why this host lacks it. Thread-safe.
  absl::StatusOr<Toolchain> (*toolchain)() = nullptr;

  // Returns whether the backend accepts a target that the toolchain does not list. It may be null.
  bool (*serves_unlisted)(const std::string& target) = nullptr;

  // Adds the code and the plan to `artifact`, whose variant has been checked and has its defaults
  // filled in. Equal inputs give equal bytes. It may return early once `trace` has reached the
  // wanted stage. Thread-safe.
  absl::Status (*compile)(const ir::Program& program, v1::Artifact& artifact,
                          compiler::Trace trace) = nullptr;
};

}  // namespace stencild::backends

#endif  // STENCILD_BACKENDS_BACKEND_H_

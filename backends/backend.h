#ifndef STENCILD_BACKENDS_BACKEND_H_
#define STENCILD_BACKENDS_BACKEND_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "compiler/trace.h"
#include "stencild/ir/program.h"
#include "stencild/v1/artifact.pb.h"

namespace stencild::backends {

struct Toolchain {
  // It is part of the cache key.
  std::string version;
  std::vector<std::string> targets;
};

struct Backend {
  std::string name;
  // Whether it takes the variant's options for GPUs, and prefers a contiguous horizontal.
  bool is_for_gpus = false;
  // Of those: why the variant's work group and SIMD width cannot be used. It needs no toolchain.
  absl::Status (*check_work_group)(const v1::Variant& variant) = nullptr;

  // Fails with the reason if this machine lacks it. Thread-safe.
  absl::StatusOr<Toolchain> (*toolchain)() = nullptr;

  // If set, whether it serves a target that the toolchain does not list.
  bool (*serves_unlisted)(const std::string& target) = nullptr;

  // Adds what the runtime needs to `artifact`, whose variant is complete and has been checked.
  // Equal inputs give equal bytes. It may stop once `trace` has what it wants. Thread-safe.
  absl::Status (*compile)(const ir::Program& program, v1::Artifact& artifact,
                          compiler::Trace trace) = nullptr;
};

}  // namespace stencild::backends

#endif  // STENCILD_BACKENDS_BACKEND_H_

#ifndef STENCILD_RUNTIME_EXECUTABLE_H_
#define STENCILD_RUNTIME_EXECUTABLE_H_

#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "stencild/base/array.h"
#include "stencild/base/signature.h"
#include "stencild/base/stream.h"
#include "stencild/v1/artifact.pb.h"

namespace stencild::runtime {

// Decodes an artifact of any backend, and refuses a format that this build does not know.
absl::StatusOr<v1::Artifact> ParseArtifact(const std::string& bytes);

// The target of `backend` that suits this machine. For a GPU it is that of the current device.
absl::StatusOr<std::string> DefaultTarget(const std::string& backend);

// `variant`, with the layout and the width of offsets that `arguments` need.
// Requires: they come from Bind().
v1::Variant VariantFor(v1::Variant variant, const Signature& signature,
                       absl::Span<const Argument> arguments);

// An artifact of any backend but the reference, loaded into this process. Thread-safe.
class Executable {
 public:
  // The artifact is machine code, and is trusted like any library.
  static absl::StatusOr<std::unique_ptr<Executable>> Load(v1::Artifact artifact);

  Executable(const Executable&) = delete;
  Executable& operator=(const Executable&) = delete;
  virtual ~Executable() = default;

  // Whether the code suits `arguments`. If not, that of VariantFor() does.
  // Requires: they come from Bind().
  bool Accepts(absl::Span<const Argument> arguments) const;

  // A call that is refused writes nothing. On a GPU, the kernels are put on `stream`, and only the
  // checking mode waits for them. Requires: Accepts(arguments).
  absl::Status Run(absl::Span<const Argument> arguments, Stream stream = {});

 protected:
  Executable(v1::Artifact artifact, Signature signature);

  const v1::Artifact& artifact() const { return artifact_; }
  const v1::Plan& plan() const { return artifact_.plan(); }
  const Signature& signature() const { return signature_; }

  // `arguments` as the checking mode takes them. It trusts no table's `contents_id`, and adds its
  // fault fields, which lie at `faults`.
  std::vector<Argument> ForChecking(absl::Span<const Argument> arguments, int32_t* faults) const;

 private:
  // Leaves the value of each of the plan's fault fields in `faults`, which starts as zeros.
  virtual absl::Status Execute(absl::Span<const Argument> arguments, Stream stream,
                               absl::Span<int32_t> faults) = 0;

  v1::Artifact artifact_;
  Signature signature_;
  // The parameters and axes that must be contiguous.
  std::vector<std::pair<ParameterId, int>> contiguous_axes_;
};

}  // namespace stencild::runtime

#endif  // STENCILD_RUNTIME_EXECUTABLE_H_

#ifndef STENCILD_RUNTIME_EXECUTABLE_H_
#define STENCILD_RUNTIME_EXECUTABLE_H_

#include <cstdint>
#include <list>
#include <memory>
#include <utility>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "absl/types/span.h"
#include "base/array.h"
#include "base/kernel_abi.h"
#include "runtime/launch.h"
#include "runtime/shared_object.h"
#include "stencild/v1/artifact.pb.h"

namespace stencild::runtime {

// Decodes an artifact of any backend, and refuses a format that this build does not know.
absl::StatusOr<v1::Artifact> ParseArtifact(const std::string& bytes);

// An artifact of the CPU backend, loaded into this process. Thread-safe.
class Executable {
 public:
  // The artifact is machine code, and is trusted like any library.
  static absl::StatusOr<std::unique_ptr<Executable>> Load(v1::Artifact artifact);

  // Whether `arguments` are contiguous wherever the code relies on that.
  // Requires: they come from Bind().
  bool Accepts(absl::Span<const Argument> arguments) const;

  // A call that is refused writes nothing. Requires: Accepts(arguments).
  absl::Status Run(absl::Span<const Argument> arguments);

 private:
  // All that a Launch depends on.
  using LaunchKey = std::vector<int64_t>;

  Executable() = default;

  absl::Status RunPlan(absl::Span<const Argument> arguments);
  absl::Status RunChecked(absl::Span<const Argument> arguments);
  absl::StatusOr<std::shared_ptr<const Launch>> FindLaunch(absl::Span<const Argument> arguments,
                                                           absl::Span<const Scalar> formulas);
  std::optional<LaunchKey> KeyOf(absl::Span<const Argument> arguments,
                                 absl::Span<const Scalar> formulas) const;

  v1::Plan plan_;
  Signature signature_;
  SharedObject code_;
  std::vector<KernelFunction> kernels_;
  // The formulas that regions depend on. The others change no launch.
  std::vector<int> region_formulas_;
  // The parameters and axes that must be contiguous.
  std::vector<std::pair<ParameterId, int>> contiguous_axes_;

  absl::Mutex mutex_;
  // From the most recently used.
  std::list<std::pair<LaunchKey, std::shared_ptr<const Launch>>> launches_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace stencild::runtime

#endif  // STENCILD_RUNTIME_EXECUTABLE_H_

#ifndef STENCILD_RUNTIME_LAUNCH_CACHE_H_
#define STENCILD_RUNTIME_LAUNCH_CACHE_H_

#include <cstdint>
#include <list>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "base/os/fork_safe_mutex.h"
#include "runtime/launch.h"
#include "stencild/base/array.h"
#include "stencild/base/signature.h"
#include "stencild/v1/artifact.pb.h"

namespace stencild::runtime {

// What was planned for the latest calls of one program. Thread-safe.
class LaunchCache {
 public:
  LaunchCache(const v1::Plan& plan, const Signature& signature);

  absl::StatusOr<std::shared_ptr<const Launch>> FindOr(
      absl::Span<const Argument> arguments, absl::Span<const Scalar> formulas,
      absl::FunctionRef<absl::StatusOr<Launch>()> plan);

 private:
  // All that a Launch depends on.
  using Key = std::vector<int64_t>;
  using Entry = std::pair<Key, std::shared_ptr<const Launch>>;

  std::optional<Key> KeyOf(absl::Span<const Argument> arguments,
                           absl::Span<const Scalar> formulas) const;

  const Signature& signature_;
  // The formulas that regions depend on. The others change no launch.
  std::vector<int> region_formulas_;

  ForkSafeMutex mutex_;
  // From the most recently used.
  std::list<Entry> entries_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace stencild::runtime

#endif  // STENCILD_RUNTIME_LAUNCH_CACHE_H_

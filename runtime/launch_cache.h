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

// Remembers the launches of the latest calls of one program, so that a call which repeats an
// earlier one skips the region analysis. Thread-safe.
class LaunchCache {
 public:
  LaunchCache(const v1::Plan& plan, const Signature& signature);

  // Returns the remembered launch for these arguments, or else the result of `prepare`.
  absl::StatusOr<std::shared_ptr<const Launch>> FindOr(
      absl::Span<const Argument> arguments, absl::Span<const Scalar> formulas,
      absl::FunctionRef<absl::StatusOr<Launch>()> prepare);

 private:
  // Everything that a Launch depends on.
  using Key = std::vector<int64_t>;
  using Entry = std::pair<Key, std::shared_ptr<const Launch>>;

  std::optional<Key> KeyOf(absl::Span<const Argument> arguments,
                           absl::Span<const Scalar> formulas) const;

  const Signature& signature_;
  // The formulas that regions depend on. The other formulas do not affect a launch.
  std::vector<int> region_formulas_;

  ForkSafeMutex mutex_;
  // The most recently used entry is first.
  std::list<Entry> entries_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace stencild::runtime

#endif  // STENCILD_RUNTIME_LAUNCH_CACHE_H_

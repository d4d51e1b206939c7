#ifndef STENCILD_RUNTIME_LAUNCH_CACHE_H_
#define STENCILD_RUNTIME_LAUNCH_CACHE_H_

#include <algorithm>
#include <cstdint>
#include <list>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "absl/types/span.h"
#include "base/array.h"
#include "base/signature.h"
#include "base/status.h"
#include "stencild/v1/artifact.pb.h"

namespace stencild::runtime {

// Sums up all that the planning of a call depends on.
class LaunchKeys {
 public:
  using Key = std::vector<int64_t>;

  LaunchKeys(const v1::Plan& plan, const Signature& signature);

  // There is no key if a table might have changed unseen. The checking mode assumes that it has.
  std::optional<Key> operator()(absl::Span<const Argument> arguments,
                                absl::Span<const Scalar> formulas) const;

 private:
  const Signature& signature_;
  bool checks_reads_;
  // The formulas that regions depend on. The others change no launch.
  std::vector<int> region_formulas_;
};

// What was planned for the latest calls of one program. Thread-safe.
template <typename Planned>
class LaunchCache {
 public:
  LaunchCache(const v1::Plan& plan, const Signature& signature) : key_of_(plan, signature) {}

  absl::StatusOr<std::shared_ptr<const Planned>> FindOr(
      absl::Span<const Argument> arguments, absl::Span<const Scalar> formulas,
      absl::FunctionRef<absl::StatusOr<Planned>()> plan) {
    std::optional<LaunchKeys::Key> key = key_of_(arguments, formulas);
    if (key) {
      const absl::MutexLock lock(&mutex_);
      const auto found = std::ranges::find(entries_, *key, &Entry::first);
      if (found != entries_.end()) {
        entries_.splice(entries_.begin(), entries_, found);
        return found->second;
      }
    }
    ASSIGN_OR_RETURN(Planned planned, plan());
    auto shared = std::make_shared<const Planned>(std::move(planned));
    if (key) {
      const absl::MutexLock lock(&mutex_);
      entries_.emplace_front(*std::move(key), shared);
      if (entries_.size() > kCapacity) entries_.pop_back();
    }
    return shared;
  }

 private:
  using Entry = std::pair<LaunchKeys::Key, std::shared_ptr<const Planned>>;

  // A model calls a program with a few sets of buffers in turn, as its time levels swap.
  static constexpr size_t kCapacity = 32;

  const LaunchKeys key_of_;
  absl::Mutex mutex_;
  // From the most recently used.
  std::list<Entry> entries_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace stencild::runtime

#endif  // STENCILD_RUNTIME_LAUNCH_CACHE_H_

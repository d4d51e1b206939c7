// A shortcut that lets a cache hit skip decoding its request.

#ifndef STENCILD_SERVER_COMPILE_KNOWN_REQUESTS_H_
#define STENCILD_SERVER_COMPILE_KNOWN_REQUESTS_H_

#include <cstdint>
#include <optional>
#include <string>

#include "absl/base/thread_annotations.h"
#include "absl/container/flat_hash_map.h"
#include "absl/strings/string_view.h"
#include "absl/synchronization/mutex.h"

namespace stencild::server {

// Maps the exact bytes of verified requests to their cache keys. All ranks of a model send the same
// bytes, and decoding and verifying them would be most of the work of a hit. Thread-safe.
class KnownRequests {
 public:
  std::optional<std::string> KeyOf(absl::string_view request) const {
    const absl::ReaderMutexLock lock(&mutex_);
    const auto found = keys_.find(request);
    return found == keys_.end() ? std::nullopt : std::optional(found->second);
  }

  // Records the key of `request`. If the map is full, it is cleared first.
  void Remember(absl::string_view request, const std::string& key) {
    const absl::MutexLock lock(&mutex_);
    if (bytes_ > kCapacity) {
      keys_.clear();
      bytes_ = 0;
    }
    if (keys_.emplace(request, key).second) bytes_ += request.size() + kBytesOfAnEntry;
  }

 private:
  static constexpr size_t kCapacity = 32 << 20;
  static constexpr size_t kBytesOfAnEntry = 200;

  mutable absl::Mutex mutex_;
  absl::flat_hash_map<std::string, std::string> keys_ ABSL_GUARDED_BY(mutex_);
  size_t bytes_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace stencild::server

#endif  // STENCILD_SERVER_COMPILE_KNOWN_REQUESTS_H_

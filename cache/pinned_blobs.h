#ifndef STENCILD_CACHE_PINNED_BLOBS_H_
#define STENCILD_CACHE_PINNED_BLOBS_H_

#include <cstdint>
#include <list>
#include <memory>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/string_view.h"
#include "absl/time/time.h"

namespace stencild::cache {

using SharedBlob = std::shared_ptr<const std::string>;

// Blobs in memory, each for some time after it was last held. Not thread-safe.
class PinnedBlobs {
 public:
  // Beyond `capacity` bytes the oldest go early. The newest stays, whatever its size.
  PinnedBlobs(absl::Duration duration, int64_t capacity)
      : duration_(duration), capacity_(capacity) {}

  void Hold(const std::string& digest, SharedBlob blob, absl::Time now);

  // Null if it is not held.
  SharedBlob Find(absl::string_view digest) const;

 private:
  struct Held {
    std::string digest;
    SharedBlob blob;
    absl::Time until;
  };
  using Queue = std::list<Held>;

  void Release(Queue::iterator held);

  const absl::Duration duration_;
  const int64_t capacity_;
  int64_t bytes_ = 0;
  Queue oldest_first_;
  absl::flat_hash_map<std::string, Queue::iterator> by_digest_;
};

}  // namespace stencild::cache

#endif  // STENCILD_CACHE_PINNED_BLOBS_H_

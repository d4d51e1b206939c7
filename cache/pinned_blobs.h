// Keeps recently requested blobs in memory, so that clients can fetch them even after eviction.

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

// Keeps each blob for at least `duration` after it was last pinned, if the capacity allows. Not
// thread-safe.
class PinnedBlobs {
 public:
  // If the blobs exceed `capacity` bytes, the oldest are released early. The newest is always kept,
  // whatever its size.
  PinnedBlobs(absl::Duration duration, int64_t capacity)
      : duration_(duration), capacity_(capacity) {}

  void Pin(const std::string& digest, SharedBlob blob, absl::Time now);

  // Returns null if the blob is not pinned.
  SharedBlob Find(absl::string_view digest) const;

 private:
  struct Pinned {
    std::string digest;
    SharedBlob blob;
    absl::Time until;
  };
  using Queue = std::list<Pinned>;

  void Release(Queue::iterator pinned);

  const absl::Duration duration_;
  const int64_t capacity_;
  int64_t bytes_ = 0;
  Queue oldest_first_;
  absl::flat_hash_map<std::string, Queue::iterator> by_digest_;
};

}  // namespace stencild::cache

#endif  // STENCILD_CACHE_PINNED_BLOBS_H_

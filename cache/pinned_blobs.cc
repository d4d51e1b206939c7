#include "cache/pinned_blobs.h"

#include <iterator>
#include <utility>

namespace stencild::cache {

void PinnedBlobs::Pin(const std::string& digest, SharedBlob blob, absl::Time now) {
  if (const auto pinned = by_digest_.find(digest); pinned != by_digest_.end())
    Release(pinned->second);
  bytes_ += std::ssize(*blob);
  while (!oldest_first_.empty() && (bytes_ > capacity_ || oldest_first_.front().until < now)) {
    Release(oldest_first_.begin());
  }
  by_digest_[digest] =
      oldest_first_.insert(oldest_first_.end(), {digest, std::move(blob), now + duration_});
}

SharedBlob PinnedBlobs::Find(absl::string_view digest) const {
  const auto pinned = by_digest_.find(digest);
  return pinned == by_digest_.end() ? nullptr : pinned->second->blob;
}

void PinnedBlobs::Release(Queue::iterator pinned) {
  bytes_ -= std::ssize(*pinned->blob);
  by_digest_.erase(pinned->digest);
  oldest_first_.erase(pinned);
}

}  // namespace stencild::cache

#include "cache/pinned_blobs.h"

#include <iterator>
#include <utility>

namespace stencild::cache {

void PinnedBlobs::Hold(const std::string& digest, SharedBlob blob, absl::Time now) {
  if (const auto held = by_digest_.find(digest); held != by_digest_.end()) Release(held->second);
  bytes_ += std::ssize(*blob);
  while (!oldest_first_.empty() && (bytes_ > capacity_ || oldest_first_.front().until < now)) {
    Release(oldest_first_.begin());
  }
  by_digest_[digest] =
      oldest_first_.insert(oldest_first_.end(), {digest, std::move(blob), now + duration_});
}

SharedBlob PinnedBlobs::Find(absl::string_view digest) const {
  const auto held = by_digest_.find(digest);
  return held == by_digest_.end() ? nullptr : held->second->blob;
}

void PinnedBlobs::Release(Queue::iterator held) {
  bytes_ -= std::ssize(*held->blob);
  by_digest_.erase(held->digest);
  oldest_first_.erase(held);
}

}  // namespace stencild::cache

#ifndef STENCILD_RUNTIME_WORKSPACE_LAYOUT_H_
#define STENCILD_RUNTIME_WORKSPACE_LAYOUT_H_

#include <algorithm>
#include <cstdint>
#include <map>

namespace stencild::runtime {

// Hands out the lowest gap that fits, so that temporaries reuse the memory of those that have died.
class WorkspaceLayout {
 public:
  // Returns the offset of `bytes` bytes, which starts a cache line. They are needed until `end`.
  int64_t Take(int64_t bytes, int64_t end) {
    bytes = (bytes + kCacheLine - 1) / kCacheLine * kCacheLine;
    // Buffers a whole number of pages apart would compete for the same few lines of a cache.
    if (bytes % kPage == 0) bytes += kCacheLine;
    int64_t offset = 0;
    for (const auto& [start, stop] : taken_) {
      if (offset + bytes <= start) break;
      offset = stop;
    }
    taken_[offset] = offset + bytes;
    ends_.emplace(end, offset);
    size_ = std::max(size_, offset + bytes);
    return offset;
  }

  void ReleaseUpTo(int64_t end) {
    while (!ends_.empty() && ends_.begin()->first <= end) {
      taken_.erase(ends_.extract(ends_.begin()).mapped());
    }
  }

  int64_t size() const { return size_; }

 private:
  // A GPU's, which is twice a CPU's.
  static constexpr int64_t kCacheLine = 128;
  static constexpr int64_t kPage = 4096;

  // From the first byte to past the last, and from the end of a life to the first byte.
  std::map<int64_t, int64_t> taken_;
  std::multimap<int64_t, int64_t> ends_;
  int64_t size_ = 0;
};

}  // namespace stencild::runtime

#endif  // STENCILD_RUNTIME_WORKSPACE_LAYOUT_H_

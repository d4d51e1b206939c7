#ifndef STENCILD_RUNTIME_WORKSPACE_LAYOUT_H_
#define STENCILD_RUNTIME_WORKSPACE_LAYOUT_H_

#include <algorithm>
#include <cstdint>
#include <map>

namespace stencild::runtime {

// Assigns offsets in a workspace. It takes the lowest gap that fits, so a temporary reuses the
// memory of those that are no longer needed.
class WorkspaceLayout {
 public:
  // Reserves `bytes` until ReleaseUpTo(end), and returns their offset, which starts a cache line.
  int64_t Take(int64_t bytes, int64_t end) {
    bytes = (bytes + kLongestLine - 1) / kLongestLine * kLongestLine;
    // Buffers a whole number of pages apart would compete for the same few lines of a cache.
    if (bytes % kPage == 0) bytes += kLongestLine;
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
  // This is the cache line of a GPU, which is twice that of a CPU.
  static constexpr int64_t kLongestLine = 128;
  static constexpr int64_t kPage = 4096;

  // `taken_` maps the start of each reservation to its stop. `ends_` maps the time at which a
  // reservation ends to its start.
  std::map<int64_t, int64_t> taken_;
  std::multimap<int64_t, int64_t> ends_;
  int64_t size_ = 0;
};

}  // namespace stencild::runtime

#endif  // STENCILD_RUNTIME_WORKSPACE_LAYOUT_H_

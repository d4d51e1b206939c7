#include "client/elements.h"

#include <algorithm>
#include <cstring>
#include <ranges>

namespace stencild {
namespace {

using Axes = absl::InlinedVector<Axis, 4>;

// Merges adjacent axes where that keeps the elements in the same order. The result has at least one
// axis, and the fastest-varying is first.
Axes Merged(const Axes& axes) {
  Axes merged;
  for (const Axis& axis : std::views::reverse(axes)) {
    if (axis.size == 1) continue;
    if (!merged.empty() && axis.stride == merged.back().stride * merged.back().size) {
      merged.back().size *= axis.size;
    } else {
      merged.push_back(axis);
    }
  }
  if (merged.empty()) merged.push_back({.size = 1, .stride = 1});
  return merged;
}

// Calls `copy(address, place, bytes)` for each run of adjacent elements, where `place` counts bytes
// from the element numbered `first`. The size of a lone element is a constant, so that its copy
// becomes one instruction.
template <typename Copy>
void ForEachRun(const Array& array, int64_t first, int64_t count, const Copy& copy) {
  const Axes axes = Merged(array.axes);
  const Axis& row = axes.front();
  VisitType(array.type, [&]<typename T>(T) {
    constexpr int64_t kSize = sizeof(T);
    for (int64_t done = 0; done < count;) {
      char* address = static_cast<char*>(array.data);
      int64_t rest = first + done;
      const int64_t length = std::min(row.size - rest % row.size, count - done);
      for (const Axis& axis : axes) {
        address += rest % axis.size * axis.stride * kSize;
        rest /= axis.size;
      }
      if (row.stride == 1) {
        copy(address, done * kSize, length * kSize);
      } else {
        const int64_t step = row.stride * kSize;
        for (int64_t i = 0; i < length; ++i) copy(address + i * step, (done + i) * kSize, kSize);
      }
      done += length;
    }
  });
}

}  // namespace

int64_t CountElements(const Array& array) {
  int64_t count = 1;
  for (const Axis& axis : array.axes) count *= axis.size;
  return count;
}

void PackElements(const Array& from, int64_t first, int64_t count, char* to) {
  ForEachRun(from, first, count, [to](const char* address, int64_t place, int64_t bytes) {
    std::memcpy(to + place, address, bytes);
  });
}

void UnpackElements(const char* from, int64_t first, int64_t count, const Array& to) {
  ForEachRun(to, first, count, [from](char* address, int64_t place, int64_t bytes) {
    std::memcpy(address, from + place, bytes);
  });
}

}  // namespace stencild

// Half-open ranges of indices along one dimension.

#ifndef STENCILD_BASE_INTERVAL_H_
#define STENCILD_BASE_INTERVAL_H_

#include <algorithm>
#include <cstdint>

#include "../base/signature.h"

namespace stencild {

// The indices [start, stop). It is empty if stop <= start. A default Interval contains every index.
struct Interval {
  int64_t start = -kUnbounded;
  int64_t stop = kUnbounded;

  // Clamps both bounds to ±kUnbounded. Use it for bounds from user input, which may have any value.
  static Interval Clamped(int64_t start, int64_t stop) {
    return {std::clamp(start, -kUnbounded, kUnbounded), std::clamp(stop, -kUnbounded, kUnbounded)};
  }
  static Interval At(int64_t index) {
    index = std::clamp(index, -kUnbounded, kUnbounded - 1);
    return {index, index + 1};
  }

  bool empty() const { return stop <= start; }
  int64_t size() const { return std::max<int64_t>(stop - start, 0); }
  bool Contains(int64_t index) const { return start <= index && index < stop; }
  bool Contains(Interval other) const {
    return other.empty() || (start <= other.start && other.stop <= stop);
  }

  Interval Shifted(int64_t offset) const { return Clamped(start + offset, stop + offset); }

  bool operator==(const Interval&) const = default;
};

inline Interval Intersection(Interval a, Interval b) {
  return {std::max(a.start, b.start), std::min(a.stop, b.stop)};
}

// Returns the smallest interval that contains both. An empty interval is ignored, whatever its
// bounds.
inline Interval Hull(Interval a, Interval b) {
  if (a.empty()) return b;
  if (b.empty()) return a;
  return {std::min(a.start, b.start), std::max(a.stop, b.stop)};
}

}  // namespace stencild

#endif  // STENCILD_BASE_INTERVAL_H_

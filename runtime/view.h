// Operations on strided arrays whose axes start at any index.

#ifndef STENCILD_RUNTIME_VIEW_H_
#define STENCILD_RUNTIME_VIEW_H_

#include <vector>

#include "absl/types/span.h"
#include "runtime/regions.h"
#include "stencild/base/array.h"
#include "stencild/v1/artifact.pb.h"

namespace stencild::runtime {

// Returns the range of addresses that `array` spans. Requires: it is not empty.
Interval Bytes(const Array& array);

// Arrays that overlap each other, directly or through others, and the addresses that they span.
struct Overlapping {
  Interval bytes;
  std::vector<ParameterId> arrays;
};

// Puts each array of `arguments` that has elements into one group.
std::vector<Overlapping> GroupOverlapping(absl::Span<const Argument> arguments);

// Returns the positions of the axes, ordered from the longest stride to the shortest.
absl::InlinedVector<int, kMaxRank> AxesByStride(const Array& array);

// Restricts `array` to the indices along `axis` that lie in `interval`.
void Narrow(Array& array, int axis, Interval interval);

// Returns the part of `array` that lies in `box`. The array has the dimensions of `buffer`.
Array Clip(const Array& array, const v1::Plan::Buffer& buffer, const Box& box);

// Returns whether every point that both arrays hold has the same address in both. Requires: their
// axes run along the same dimensions.
bool IsSameMapping(const Array& a, const Array& b);

// Returns false only if the arrays have no byte in common. `same_dimensions` says that their axes
// run along the same dimensions, which allows a more precise answer.
bool MayOverlap(const Array& a, const Array& b, bool same_dimensions);

// Copies the elements. Requires: both arrays have the same type and sizes, and do not overlap.
void Copy(const Array& from, const Array& to);

}  // namespace stencild::runtime

#endif  // STENCILD_RUNTIME_VIEW_H_

// Strided memory with absolute indices.

#ifndef STENCILD_RUNTIME_VIEW_H_
#define STENCILD_RUNTIME_VIEW_H_

#include "runtime/regions.h"
#include "stencild/base/array.h"
#include "stencild/v1/artifact.pb.h"

namespace stencild::runtime {

// From the lowest address of `array` to past its highest. Requires: it is not empty.
Interval Bytes(const Array& array);

// The places of the axes, from the one with the longest stride.
absl::InlinedVector<int, kMaxRank> AxesByStride(const Array& array);

// Leaves `array` the indices along `axis` that lie in `interval`.
void Narrow(Array& array, int axis, Interval interval);

// The part of `array`, which is one of `buffer`'s shape, that lies in `box`.
Array Clip(const Array& array, const v1::Plan::Buffer& buffer, const Box& box);

// Whether each point of `a` has the address of the same point of `b`, where both hold it.
// Requires: their axes run along the same dimensions.
bool IsSameMapping(const Array& a, const Array& b);

// False only if the arrays have no byte in common. `same_dimensions` says that their axes run
// along the same dimensions, which allows a sharper answer.
bool MayOverlap(const Array& a, const Array& b, bool same_dimensions);

// Requires: both have the same type and sizes, and do not overlap.
void Copy(const Array& from, const Array& to);

}  // namespace stencild::runtime

#endif  // STENCILD_RUNTIME_VIEW_H_

// What a binary may assume about the strides of its arguments.

#ifndef STENCILD_BASE_VALUES_LAYOUT_H_
#define STENCILD_BASE_VALUES_LAYOUT_H_

#include <vector>

#include "absl/types/span.h"
#include "stencild/base/array.h"
#include "stencild/base/contiguous.h"
#include "stencild/base/signature.h"

namespace stencild {

// For each parameter, the dimension along which its elements are adjacent in memory, or kNone.
// Kernels never run vectors along a local dimension, so a layout never names one.
using Layout = std::vector<DimensionId>;

// Returns the layout of dense arrays. With kVertical, their axes are in horizontal, local, vertical
// order, as stencild's CPU allocator makes them. With kHorizontal, each array's first horizontal
// dimension is contiguous, as in Fortran.
Layout DefaultLayout(const Signature& signature, Contiguous contiguous);

// Returns the layout that `arguments` have. Requires: their axes are in the declared order.
Layout LayoutOf(const Signature& signature, absl::Span<const Argument> arguments);

// Returns the size of the elements of all arrays. An array that is passed twice counts twice.
double TotalBytes(absl::Span<const Argument> arguments);

// Returns whether a kernel may assume that the elements along `axis` of `array` are adjacent.
inline bool IsContiguous(const Array& array, const Axis& axis) {
  return axis.stride == 1 || axis.size == 1 || array.empty();
}

}  // namespace stencild

#endif  // STENCILD_BASE_VALUES_LAYOUT_H_

// What a binary may assume about the strides of its arguments.

#ifndef STENCILD_BASE_VALUES_LAYOUT_H_
#define STENCILD_BASE_VALUES_LAYOUT_H_

#include <vector>

#include "absl/types/span.h"
#include "stencild/base/array.h"
#include "stencild/base/signature.h"

namespace stencild {

// For each parameter, the dimension along which its elements are adjacent in memory, or kNone.
// Kernels never run vectors along a local dimension, so a layout never names one.
using Layout = std::vector<DimensionId>;

// Dense arrays in horizontal, local, vertical order, as stencild's CPU allocator makes them.
Layout VerticalLayout(const Signature& signature);

// Each array's first horizontal dimension is contiguous, as in Fortran.
Layout HorizontalLayout(const Signature& signature);

// The layout that `arguments` have. Requires: their axes are in the declared order.
Layout LayoutOf(const Signature& signature, absl::Span<const Argument> arguments);

// Whether a kernel may step along `axis` of `array` one element at a time.
inline bool IsContiguous(const Array& array, const Axis& axis) {
  return axis.stride == 1 || axis.size == 1 || array.empty();
}

}  // namespace stencild

#endif  // STENCILD_BASE_VALUES_LAYOUT_H_

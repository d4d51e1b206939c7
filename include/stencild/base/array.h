// The arguments of a call: numbers, and views of memory that the caller owns.

#ifndef STENCILD_BASE_ARRAY_H_
#define STENCILD_BASE_ARRAY_H_

#include <algorithm>
#include <cstdint>
#include <variant>

#include "../base/interval.h"
#include "../base/scalar.h"
#include "absl/container/inlined_vector.h"
#include "absl/strings/string_view.h"

namespace stencild {

struct Axis {
  // The dimension that this axis runs along. Axes without names are taken in the order in which
  // the parameter declares its dimensions.
  absl::string_view name;
  // The axis holds the indices [start, start + size). They are absolute and may be negative.
  int64_t start = 0;
  int64_t size = 0;
  // The stride in elements. It may be negative, and may be zero in an array that is only read.
  int64_t stride = 0;

  int64_t stop() const { return start + size; }
  Interval interval() const { return {start, stop()}; }
};

// A strided view of memory. It does not own the data or the names of its axes.
struct Array {
  // Points to the element at the start of every axis.
  void* data = nullptr;
  ScalarType type = ScalarType::kF64;
  absl::InlinedVector<Axis, 4> axes;
  bool writable = true;
  // Identifies the contents of a neighbour table. The caller guarantees that arrays with the same
  // id and address hold the same entries, so the runtime need not read the whole table in each
  // call. Zero gives no guarantee. Use a new id whenever a table is created or edited.
  uint64_t contents_id = 0;

  bool empty() const {
    return std::ranges::any_of(axes, [](const Axis& axis) { return axis.size == 0; });
  }
};

using Argument = std::variant<Scalar, Array>;

// Returns a view of `data` in C order, in which the last axis is contiguous. The strides in `axes`
// are ignored.
template <typename T>
Array DenseArray(T* data, absl::InlinedVector<Axis, 4> axes) {
  int64_t stride = 1;
  for (auto axis = axes.rbegin(); axis != axes.rend(); ++axis) {
    axis->stride = stride;
    stride *= axis->size;
  }
  using Element = std::remove_const_t<T>;
  return {const_cast<Element*>(data), TypeOf<Element>(), std::move(axes), !std::is_const_v<T>};
}

}  // namespace stencild

#endif  // STENCILD_BASE_ARRAY_H_

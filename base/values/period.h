// Arithmetic on a periodic dimension. Its period is the range that every field holds along it, and
// an index outside the period stands for the one inside that is a multiple of its length away.

#ifndef STENCILD_BASE_VALUES_PERIOD_H_
#define STENCILD_BASE_VALUES_PERIOD_H_

#include <array>
#include <cstdint>

#include "stencild/base/array.h"
#include "stencild/base/interval.h"
#include "stencild/base/signature.h"

namespace stencild {

// Returns the first field that has `dimension`, or kNone. Its range is the period.
ParameterId FirstFieldAlong(const Signature& signature, DimensionId dimension);

// Returns the range that the array of `parameter` holds along `dimension`. Requires: the array's
// axes are in the declared order, and it has that dimension.
Interval RangeAlong(const Parameter& parameter, const Array& array, DimensionId dimension);

// Returns the index in `period` that `index` stands for. An empty period counts as one index long.
int64_t Wrap(int64_t index, Interval period);

// Returns the indices in `period` that `indices` stand for. They are in two parts if they cross its
// end. Otherwise the second part is empty.
std::array<Interval, 2> Wrap(Interval indices, Interval period);

}  // namespace stencild

#endif  // STENCILD_BASE_VALUES_PERIOD_H_

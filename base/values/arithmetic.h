// Defines what the operators compute on single values. Constant folding, the runtime's formulas and
// the reference interpreter all use these functions. Every input has a defined result, and nothing
// traps.

#ifndef STENCILD_BASE_VALUES_ARITHMETIC_H_
#define STENCILD_BASE_VALUES_ARITHMETIC_H_

#include <cstdint>

#include "absl/types/span.h"
#include "stencild/base/operator.h"
#include "stencild/base/scalar.h"

namespace stencild {

// Applies `op` to `operands`, and returns a result of `type`.
//
// Requires: ResultType() accepts the operands and gives `type`.
Scalar Evaluate(Operator op, absl::Span<const Scalar> operands, ScalarType type);

// Converts `value` to `type`. Between integers, the value wraps around. From a float to an integer,
// it is truncated towards zero and saturates, and NaN becomes zero.
Scalar Cast(Scalar value, ScalarType type);

// Converts an integer of any type to an index.
inline int64_t ToIndex(Scalar value) { return Cast(value, ScalarType::kI64).get<int64_t>(); }

inline double ToDouble(Scalar value) { return Cast(value, ScalarType::kF64).get<double>(); }

// Whether `value` is 0.0 or -0.0.
inline bool IsFloatZero(Scalar value) {
  return IsFloat(value.type()) && !Cast(value, ScalarType::kBool).get<bool>();
}

// Returns the initial value of a reduction over neighbours: zero for kAdd, the highest finite value
// for kMinimum, and the lowest for kMaximum. This is also the result of a reduction over an empty
// domain.
Scalar ReductionStart(Operator op, ScalarType type);

// Returns the initial value of a reduction over a non-empty domain. It differs from
// ReductionStart() only for a minimum or maximum of floats, which starts at an infinity.
Scalar ReductionIdentity(Operator op, ScalarType type);

// Returns the type in which a reduction over a domain keeps its total. A sum of f32 is kept in f64,
// because an f32 total of millions of terms would lose most digits of each new term.
ScalarType AccumulatorType(Operator op, ScalarType type);

// Combines `term` with the `total` of a reduction over a domain. Unlike in Evaluate(), a minimum or
// maximum is NaN if either input is NaN.
Scalar Accumulate(Operator op, Scalar total, Scalar term);

}  // namespace stencild

#endif  // STENCILD_BASE_VALUES_ARITHMETIC_H_

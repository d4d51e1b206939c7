// What the operators compute. Every input has a result: nothing traps, and nothing is undefined.

#ifndef STENCILD_BASE_VALUES_ARITHMETIC_H_
#define STENCILD_BASE_VALUES_ARITHMETIC_H_

#include <cstdint>

#include "absl/types/span.h"
#include "stencild/base/operator.h"
#include "stencild/base/scalar.h"

namespace stencild {

// Applies `op`, whose result is of `type`.
//
// Requires: ResultType() accepts the operands and gives `type`.
Scalar Evaluate(Operator op, absl::Span<const Scalar> operands, ScalarType type);

// Integers wrap. Floats truncate towards zero and saturate, and a NaN becomes zero.
Scalar Cast(Scalar value, ScalarType type);

// An integer of any type as an index.
inline int64_t ToIndex(Scalar value) { return Cast(value, ScalarType::kI64).get<int64_t>(); }

// Whether `value` is 0.0 or -0.0.
inline bool IsFloatZero(Scalar value) {
  return IsFloat(value.type()) && !Cast(value, ScalarType::kBool).get<bool>();
}

// Where a reduction over neighbours by kAdd, kMinimum or kMaximum starts: zero, or the highest or
// the lowest finite value. It is also the result of a reduction over an empty domain.
Scalar ReductionStart(Operator op, ScalarType type);

// Where a reduction over a domain that has points starts. For floats, the minimum and the maximum
// start at an infinity.
Scalar ReductionIdentity(Operator op, ScalarType type);

// The type in which a reduction over a domain keeps its total. A sum of f32 is kept in f64, because
// an f32 total of millions of terms would lose most digits of each new term.
ScalarType AccumulatorType(Operator op, ScalarType type);

// Adds `term` to the `total` of a reduction over a domain. Unlike the operators, a minimum or a
// maximum becomes NaN if either is NaN.
Scalar Accumulate(Operator op, Scalar total, Scalar term);

}  // namespace stencild

#endif  // STENCILD_BASE_VALUES_ARITHMETIC_H_

// What the operators compute. Every input has a result: nothing traps, and nothing is undefined.

#ifndef STENCILD_BASE_ARITHMETIC_H_
#define STENCILD_BASE_ARITHMETIC_H_

#include <cstdint>

#include "absl/types/span.h"
#include "base/operator.h"
#include "base/scalar.h"

namespace stencild {

// Applies `op`, whose result is of `type`.
//
// Requires: ResultType() accepts the operands and gives `type`.
Scalar Evaluate(Operator op, absl::Span<const Scalar> operands, ScalarType type);

// Integers wrap. Floats truncate towards zero and saturate, and a NaN becomes zero.
Scalar Cast(Scalar value, ScalarType type);

// An integer of any type as an index.
inline int64_t ToIndex(Scalar value) { return Cast(value, ScalarType::kI64).get<int64_t>(); }

// Where a reduction by kAdd, kMinimum or kMaximum starts: zero, or the highest or the lowest
// finite value.
Scalar ReductionStart(Operator op, ScalarType type);

}  // namespace stencild

#endif  // STENCILD_BASE_ARITHMETIC_H_

// Constants and operators as C++ text, with the meaning that base/values/arithmetic.h gives them.

#ifndef STENCILD_BACKENDS_GPU_OPERATORS_H_
#define STENCILD_BACKENDS_GPU_OPERATORS_H_

#include <string>

#include "absl/types/span.h"
#include "backends/gpu/dialect.h"
#include "stencild/base/operator.h"
#include "stencild/base/scalar.h"

namespace stencild::backends::gpu {

std::string Literal(Scalar value);

// Returns `op` applied to `operands`. Requires: `op` may occur in the loop IR, and each operand is
// a variable's name.
std::string Expression(Operator op, ScalarType operand_type, ScalarType result_type,
                       absl::Span<const std::string> operands, const MathNames& math);

// Returns a call of one of C's math functions. `name` is the function's name for doubles.
std::string MathCall(absl::string_view name, ScalarType type,
                     absl::Span<const std::string> operands, const MathNames& math);

}  // namespace stencild::backends::gpu

#endif  // STENCILD_BACKENDS_GPU_OPERATORS_H_

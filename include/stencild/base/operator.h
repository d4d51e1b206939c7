// The pointwise operators, and functions that give their names, arities and type rules.

#ifndef STENCILD_BASE_OPERATOR_H_
#define STENCILD_BASE_OPERATOR_H_

#include <optional>

#include "../base/scalar.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"

namespace stencild {

// The values match stencild.v1.Operator. docs/reference/language.md defines what each operator
// computes.
// clang-format off
enum class Operator {
  kAdd = 1, kSubtract, kMultiply, kDivide, kFloorDivide, kModulo, kFmod, kPower, kMinimum, kMaximum,
  kNegate, kAbs,
  kEqual, kNotEqual, kLess, kLessEqual, kGreater, kGreaterEqual,
  kAnd, kOr, kXor, kNot,
  kSelect, kCast,
  kIsFinite, kIsInf, kIsNan,
  kFloor, kCeil, kTrunc, kSqrt,
  kCbrt, kExp, kLog, kGamma, kSin, kCos, kTan, kAsin, kAcos, kAtan,
  kSinh, kCosh, kTanh, kAsinh, kAcosh, kAtanh,
  kRound,
  kLog10, kErf, kErfc, kAtan2,
};
// clang-format on
inline constexpr Operator kLastOperator = Operator::kAtan2;

// Returns the name of `op` as a function in the text form, such as "add", "where" or "exp".
absl::string_view Name(Operator op);
std::optional<Operator> OperatorNamed(absl::string_view name);

int Arity(Operator op);

// Returns whether `op` calls the math library when its result is of `type`. Such results may differ
// in their last bits between libraries.
bool IsTranscendental(Operator op, ScalarType type);

// Returns the type of `op`'s result, or an error if `op` does not accept these operand types.
// `cast_to` is used only for kCast.
absl::StatusOr<ScalarType> ResultType(Operator op, absl::Span<const ScalarType> operands,
                                      ScalarType cast_to);

}  // namespace stencild

#endif  // STENCILD_BASE_OPERATOR_H_

// The parts of the text form's syntax that the parser and the printer share.

#ifndef STENCILD_IR_TEXT_SYNTAX_H_
#define STENCILD_IR_TEXT_SYNTAX_H_

#include <array>
#include <optional>
#include <string>

#include "absl/strings/string_view.h"
#include "stencild/base/operator.h"
#include "stencild/base/signature.h"

namespace stencild::ir {

// Operator precedences, as in Python. A higher number binds more tightly.
inline constexpr int kNegation = 3;
inline constexpr int kComparison = 4;
inline constexpr int kSign = 7;
inline constexpr int kPrimary = 9;

struct Infix {
  absl::string_view symbol;
  Operator op;
  int precedence;
};

inline constexpr auto kInfixes = std::to_array<Infix>({
    {"or", Operator::kOr, 1},
    {"and", Operator::kAnd, 2},
    {"==", Operator::kEqual, kComparison},
    {"!=", Operator::kNotEqual, kComparison},
    {"<", Operator::kLess, kComparison},
    {"<=", Operator::kLessEqual, kComparison},
    {">", Operator::kGreater, kComparison},
    {">=", Operator::kGreaterEqual, kComparison},
    {"+", Operator::kAdd, 5},
    {"-", Operator::kSubtract, 5},
    {"*", Operator::kMultiply, 6},
    {"/", Operator::kDivide, 6},
    {"//", Operator::kFloorDivide, 6},
    {"%", Operator::kModulo, 6},
    {"**", Operator::kPower, 8},
});

// Returns "sum_over", "min_over" or "max_over".
absl::string_view ReductionName(Operator op);

// Returns the table that masks a reduction over `local` if the text names none. That is the table
// with the same name as the dimension, or else the only table that has this dimension. Returns
// kNone if no table has it, and nullopt if several do.
std::optional<ParameterId> DefaultMask(const Signature& signature, DimensionId local);

// Formats a number as a literal. A whole float gets ".0", so that it parses as a float.
std::string FormatNumber(Scalar value);

}  // namespace stencild::ir

#endif  // STENCILD_IR_TEXT_SYNTAX_H_

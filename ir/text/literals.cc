#include "ir/text/literals.h"

#include <cmath>
#include <vector>

#include "base/values/arithmetic.h"

namespace stencild::ir {

bool Fits(Scalar literal, ScalarType type) {
  const Scalar converted = Cast(literal, type);
  if (IsFloat(type)) {
    const auto is_infinite = [](Scalar x) { return std::isinf(ToDouble(x)); };
    return is_infinite(converted) == is_infinite(literal);
  }
  return IsInteger(type) && IsInteger(literal.type()) && ToIndex(converted) == ToIndex(literal) &&
         (IsSignedInteger(type) || ToIndex(literal) >= 0);
}

std::optional<Expression> FoldLiterals(Operator op, absl::Span<const Expression> operands) {
  using enum Operator;
  if (operands.size() != Arity(op)) return std::nullopt;
  std::vector<Scalar> exact;
  std::vector<Scalar> real;
  bool stays_integer = false;
  for (const Expression& operand : operands) {
    if (!operand.is_literal()) return std::nullopt;
    if (IsInteger(operand.literal.type())) exact.push_back(operand.literal);
    real.push_back(Cast(operand.literal, ScalarType::kF64));
    stays_integer |= operand.stays_integer;
  }
  const bool integers = exact.size() == real.size();
  const auto is = [&](auto... ops) { return ((op == ops) || ...); };
  const auto result = [&](Scalar literal) {
    return Expression{operands[0].token, kNone, literal, stays_integer};
  };

  if (integers && is(kFloorDivide, kModulo, kFmod, kAbs, kMinimum, kMaximum, kAnd, kOr, kXor)) {
    stays_integer = true;
    return result(Evaluate(op, exact, ScalarType::kI64));
  }
  if (!is(kAdd, kSubtract, kMultiply, kDivide, kNegate) && !(op == kPower && integers)) {
    return std::nullopt;
  }
  const Scalar rounded = Evaluate(op, real, ScalarType::kF64);
  if (!integers) return result(rounded);
  const Scalar wrapped = Evaluate(op, exact, ScalarType::kI64);
  const double error = rounded.get<double>() - static_cast<double>(ToIndex(wrapped));
  if (op == kDivide || (op == kPower && ToIndex(exact[1]) < 0)) {
    return result(stays_integer && error == 0 ? wrapped : rounded);
  }
  return result(std::abs(error) < 0x1p62 ? wrapped : rounded);
}

}  // namespace stencild::ir

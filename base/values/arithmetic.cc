#include "base/values/arithmetic.h"

#include <cmath>
#include <concepts>
#include <cstdlib>
#include <limits>

namespace stencild {
namespace {

using enum Operator;

// Unsigned 64-bit arithmetic wraps, and its low bits are right for every narrower type.
template <std::integral T>
uint64_t Widen(T value) {
  return static_cast<uint64_t>(value);
}

template <std::integral T>
T Quotient(T a, T b) {
  if (b == 0) return 0;
  if (std::is_signed_v<T> && b == static_cast<T>(-1)) return static_cast<T>(0 - Widen(a));
  return static_cast<T>(a / b);
}

template <std::integral T>
T Remainder(T a, T b) {
  return b == 0 ? 0 : static_cast<T>(Widen(a) - Widen(Quotient(a, b)) * Widen(b));
}

// Returns whether the truncating division that left `remainder` rounded its quotient up.
template <typename T>
bool RoundedUp(T remainder, T divisor) {
  return remainder != 0 && (remainder < T{0}) != (divisor < T{0});
}

// The result has the sign of `b`, even if it is zero.
template <std::floating_point T>
T Modulo(T a, T b) {
  const T remainder = std::fmod(a, b);
  if (remainder == 0) return std::copysign(remainder, b);
  return RoundedUp(remainder, b) ? remainder + b : remainder;
}

template <std::integral T>
T IntegerPower(T base, T exponent) {
  const bool unit = base == 1 || base == static_cast<T>(-1);
  if (exponent < T{0} && !unit) return 0;
  uint64_t result = 1;
  uint64_t square = Widen(base);
  for (uint64_t bits = Widen(exponent); bits != 0; bits >>= 1, square *= square) {
    if ((bits & 1) != 0) result *= square;
  }
  return static_cast<T>(result);
}

// clang-format off
Scalar Compute(Operator op, bool a, bool b) {
  switch (op) {
    case kAnd: return a && b;
    case kOr:  return a || b;
    case kXor: return a != b;
    case kNot: return !a;
    default:   std::abort();
  }
}

template <std::integral T>
Scalar Compute(Operator op, T a, T b) {
  const auto wrap = [](uint64_t value) { return static_cast<T>(value); };
  switch (op) {
    case kAdd:         return wrap(Widen(a) + Widen(b));
    case kSubtract:    return wrap(Widen(a) - Widen(b));
    case kMultiply:    return wrap(Widen(a) * Widen(b));
    case kDivide:      return Quotient(a, b);
    case kFmod:        return Remainder(a, b);
    case kFloorDivide: return wrap(Widen(Quotient(a, b)) - (RoundedUp(Remainder(a, b), b) ? 1 : 0));
    case kModulo:      return wrap(Widen(Remainder(a, b)) +
                                   (RoundedUp(Remainder(a, b), b) ? Widen(b) : 0));
    case kPower:       return IntegerPower(a, b);
    case kNegate:      return wrap(0 - Widen(a));
    case kAbs:         return a < T{0} ? wrap(0 - Widen(a)) : a;
    case kAnd:         return wrap(Widen(a) & Widen(b));
    case kOr:          return wrap(Widen(a) | Widen(b));
    case kXor:         return wrap(Widen(a) ^ Widen(b));
    default:           std::abort();
  }
}

template <std::floating_point T>
Scalar Compute(Operator op, T a, T b) {
  switch (op) {
    case kAdd:         return a + b;
    case kSubtract:    return a - b;
    case kMultiply:    return a * b;
    case kDivide:      return a / b;
    case kFmod:        return std::fmod(a, b);
    case kFloorDivide: return std::floor(a / b);
    case kModulo:      return Modulo(a, b);
    case kPower:       return std::pow(a, b);
    case kNegate:      return -a;
    case kAbs:         return std::abs(a);
    case kIsFinite:    return std::isfinite(a);
    case kIsInf:       return std::isinf(a);
    case kIsNan:       return std::isnan(a);
    case kFloor:       return std::floor(a);
    case kCeil:        return std::ceil(a);
    case kTrunc:       return std::trunc(a);
    case kSqrt:        return std::sqrt(a);
    case kCbrt:        return std::cbrt(a);
    case kExp:         return std::exp(a);
    case kLog:         return std::log(a);
    case kGamma:       return std::tgamma(a);
    case kSin:         return std::sin(a);
    case kCos:         return std::cos(a);
    case kTan:         return std::tan(a);
    case kAsin:        return std::asin(a);
    case kAcos:        return std::acos(a);
    case kAtan:        return std::atan(a);
    case kSinh:        return std::sinh(a);
    case kCosh:        return std::cosh(a);
    case kTanh:        return std::tanh(a);
    case kAsinh:       return std::asinh(a);
    case kAcosh:       return std::acosh(a);
    case kAtanh:       return std::atanh(a);
    case kRound:       return std::rint(a);
    case kLog10:       return std::log10(a);
    case kErf:         return std::erf(a);
    case kErfc:        return std::erfc(a);
    case kAtan2:       return std::atan2(a, b);
    default:           std::abort();
  }
}

template <typename T>
Scalar CompareOrCompute(Operator op, T a, T b) {
  switch (op) {
    case kEqual:        return a == b;
    case kNotEqual:     return a != b;
    case kLess:         return a < b;
    case kLessEqual:    return a <= b;
    case kGreater:      return a > b;
    case kGreaterEqual: return a >= b;
    case kMinimum:      return b < a ? b : a;
    case kMaximum:      return a < b ? b : a;
    default:            return Compute(op, a, b);
  }
}
// clang-format on

template <typename To, typename From>
To Convert(From value) {
  if constexpr (std::floating_point<From> && std::integral<To> && !std::same_as<To, bool>) {
    using Limits = std::numeric_limits<To>;
    if (std::isnan(value)) return 0;
    if (value <= static_cast<From>(Limits::lowest())) return Limits::lowest();
    if (value >= static_cast<From>(Limits::max())) return Limits::max();
  }
  return static_cast<To>(value);
}

}  // namespace

Scalar Evaluate(Operator op, absl::Span<const Scalar> operands, ScalarType type) {
  if (op == kSelect) return operands[operands[0].get<bool>() ? 1 : 2];
  if (op == kCast) return Cast(operands[0], type);
  return VisitType(operands[0].type(), [&]<typename T>(T) {
    return CompareOrCompute(op, operands.front().get<T>(), operands.back().get<T>());
  });
}

Scalar Cast(Scalar value, ScalarType type) {
  return VisitType(value.type(), [&]<typename From>(From) {
    return VisitType(type, [&]<typename To>(To) { return Scalar(Convert<To>(value.get<From>())); });
  });
}

Scalar ReductionStart(Operator op, ScalarType type) {
  return VisitType(type, [&]<typename T>(T zero) -> Scalar {
    if (op == kAdd) return zero;
    return op == kMinimum ? std::numeric_limits<T>::max() : std::numeric_limits<T>::lowest();
  });
}

Scalar ReductionIdentity(Operator op, ScalarType type) {
  if (op == kAdd || !IsFloat(type)) return ReductionStart(op, type);
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  return Cast(op == kMinimum ? kInfinity : -kInfinity, type);
}

ScalarType AccumulatorType(Operator op, ScalarType type) {
  return op == kAdd && IsFloat(type) ? ScalarType::kF64 : type;
}

Scalar Accumulate(Operator op, Scalar total, Scalar term) {
  term = Cast(term, total.type());
  const bool is_nan = Evaluate(kNotEqual, {term, term}, ScalarType::kBool).get<bool>();
  return is_nan ? term : Evaluate(op, {total, term}, total.type());
}

}  // namespace stencild

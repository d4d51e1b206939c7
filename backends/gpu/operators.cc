#include "backends/gpu/operators.h"

#include <cmath>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "base/values/arithmetic.h"

namespace stencild::backends::gpu {
namespace {

using enum Operator;
using absl::StrCat;

// Returns C++'s infix operator for `op`, or an empty string if there is none.
absl::string_view Infix(Operator op) {
  // clang-format off
  switch (op) {
    case kAdd:          return " + ";
    case kSubtract:     return " - ";
    case kMultiply:     return " * ";
    case kDivide:       return " / ";
    case kEqual:        return " == ";
    case kNotEqual:     return " != ";
    case kLess:         return " < ";
    case kLessEqual:    return " <= ";
    case kGreater:      return " > ";
    case kGreaterEqual: return " >= ";
    case kAnd:          return " & ";
    case kOr:           return " | ";
    case kXor:          return " ^ ";
    default:            return "";
  }
  // clang-format on
}

// Computes in an unsigned type, because C++ leaves signed overflow undefined and promotes every
// narrow integer to a signed one.
std::string Wrapping(ScalarType type, const std::string& a, Operator op, const std::string& b) {
  const char* wide = SizeOf(type) == 8 ? "u64(" : "u32(";
  return StrCat(Name(type), "(", wide, a, ")", Infix(op), wide, b, "))");
}

std::string Conversion(ScalarType from, ScalarType to, const std::string& x) {
  if (!IsFloat(from) || IsFloat(to)) return StrCat(Name(to), "(", x, ")");
  return StrCat("Saturate(", x, ", ", Literal(ReductionStart(kMaximum, to)), ", ",
                Literal(ReductionStart(kMinimum, to)), ")");
}

}  // namespace

std::string Literal(Scalar value) {
  const ScalarType type = value.type();
  if (!IsFloat(type)) {
    const auto number = Cast(value, ScalarType::kI64).get<int64_t>();
    const bool is_plain = number == static_cast<int32_t>(number);
    return StrCat(Name(type), "(",
                  is_plain ? StrCat(number) : absl::StrFormat("%#xull", value.bits()), ")");
  }
  const bool is_single = type == ScalarType::kF32;
  const double number = ToDouble(value);
  if (number == 0 || (is_single ? std::isnormal(value.get<float>()) : std::isnormal(number))) {
    return absl::StrFormat("%a%s", number, is_single ? "f" : "");
  }
  return absl::StrFormat("FromBits(%s(%#xull))", is_single ? "u32" : "u64", value.bits());
}

std::string MathCall(absl::string_view name, ScalarType type,
                     absl::Span<const std::string> operands, const MathNames& math) {
  return StrCat(math.prefix, name, type == ScalarType::kF32 ? math.single_suffix : "", "(",
                absl::StrJoin(operands, ", "), ")");
}

std::string Expression(Operator op, ScalarType operand_type, ScalarType result_type,
                       absl::Span<const std::string> operands, const MathNames& math) {
  const std::string& a = operands.front();
  const std::string& b = operands.back();
  const bool wraps = IsInteger(operand_type);
  if (wraps && (op == kAdd || op == kSubtract || op == kMultiply)) {
    return Wrapping(operand_type, a, op, b);
  }
  if (!Infix(op).empty()) return StrCat(a, Infix(op), b);
  const absl::string_view pow = operand_type == ScalarType::kF64 ? math.double_power : "pow";
  // clang-format off
  switch (op) {
    case kNegate:  return wraps ? Wrapping(operand_type, "0", kSubtract, a) : StrCat("-", a);
    case kNot:     return StrCat("!", a);
    case kSelect:  return StrCat(a, " ? ", operands[1], " : ", b);
    case kMinimum: return StrCat(b, " < ", a, " ? ", b, " : ", a);
    case kMaximum: return StrCat(b, " > ", a, " ? ", b, " : ", a);
    case kCast:    return Conversion(operand_type, result_type, a);
    case kAbs:     return MathCall("fabs", operand_type, operands, math);
    case kPower:   return MathCall(pow, operand_type, operands, math);
    case kRound:   return MathCall("rint", operand_type, operands, math);
    case kGamma:   return MathCall("tgamma", operand_type, operands, math);
    default:       return MathCall(Name(op), operand_type, operands, math);
  }
  // clang-format on
}

}  // namespace stencild::backends::gpu

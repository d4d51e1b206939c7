#include "backends/cpu/math/functions.h"

#include <optional>
#include <string>

#include "absl/strings/str_cat.h"
#include "backends/cpu/llvm/control_flow.h"
#include "backends/cpu/math/exponential.h"
#include "backends/cpu/math/library.h"
#include "backends/cpu/math/logarithm.h"
#include "backends/cpu/math/power.h"
#include "backends/cpu/math/special.h"
#include "backends/cpu/math/trigonometry.h"

namespace stencild::backends::cpu {
namespace {

using Operands = absl::Span<const LLVMValueRef>;

// Returns nothing for a function that has no routine of ours.
std::optional<Approximation> Approximate(Operator op, Real x, Real y) {
  using enum Operator;
  // clang-format off
  switch (op) {
    case kFmod:  return Fmod(x, y);
    case kPower: return Power(x, y);
    case kCbrt:  return Cbrt(x);
    case kExp:   return Exp(x);
    case kLog:   return Log(x);
    case kLog10: return Log10(x);
    case kSin:   return Sin(x);
    case kCos:   return Cos(x);
    case kTan:   return Tan(x);
    case kAsin:  return Asin(x);
    case kAcos:  return Acos(x);
    case kAtan:  return Atan(x);
    case kAtan2: return Atan2(x, y);
    case kSinh:  return Sinh(x);
    case kCosh:  return Cosh(x);
    case kTanh:  return Tanh(x);
    case kAsinh: return Asinh(x);
    case kAcosh: return Acosh(x);
    case kAtanh: return Atanh(x);
    case kErf:   return Erf(x);
    case kErfc:  return Erfc(x);
    case kGamma: return Gamma(x);
    default:     return std::nullopt;
  }
  // clang-format on
}

// The name tells a profiler's user which function this is.
std::string SymbolOf(absl::string_view role, Operator op, ScalarType type, Operands operands) {
  return absl::StrCat("stencild_", role, Name(op), "_", Name(type), "x",
                      Module::LanesOf(operands[0]));
}

LLVMValueRef EmitInline(Module& module, Operator op, ScalarType type, Operands operands) {
  const std::optional<Approximation> found =
      Approximate(op, {module, operands.front()}, {module, operands.back()});
  if (!found) return CallScalarLibrary(module, op, type, operands);
  const Approximation& usual = *found;
  if (!usual.is_rare) return usual.value.value();
  ControlFlow flow(module);
  LLVMValueRef result = flow.NewVariable(usual.value.value());
  flow.IfRarely(flow.Any(usual.is_rare->value), [&] {
    LLVMValueRef general = module.CallOutlined(
        SymbolOf("rare_", op, type, operands), {operands.begin(), operands.end()},
        [&](Operands parameters) { return CallScalarLibrary(module, op, type, parameters); });
    flow.Set(result, Select(*usual.is_rare, {module, general}, usual.value).value());
  });
  return flow.Get(result);
}

}  // namespace

LLVMValueRef EmitMathFunction(Module& module, Operator op, ScalarType type,
                              const std::vector<LLVMValueRef>& operands, Placement placement) {
  if (!module.target().has_fused_multiply_add) return CallLibrary(module, op, type, operands);
  if (placement == Placement::kInline) return EmitInline(module, op, type, operands);
  return module.CallOutlined(SymbolOf("", op, type, operands), operands, [&](Operands parameters) {
    return EmitInline(module, op, type, parameters);
  });
}

}  // namespace stencild::backends::cpu

#include "backends/cpu/math/power.h"

#include <bit>
#include <cstdint>
#include <limits>
#include <numbers>

#include "absl/types/span.h"
#include "backends/cpu/llvm/control_flow.h"
#include "backends/power_constants.h"

namespace stencild::backends::cpu {
namespace {

// A vector of f64, whose operators emit instructions.
struct Real {
  Real Like(double number) const {
    return {module, module.Splat(module.Constant(number), Module::LanesOf(value))};
  }
  Real Binary(LLVMOpcode op, Real other) const {
    return {module, LLVMBuildBinOp(module.builder(), op, value, other.value, "")};
  }
  LLVMValueRef Is(LLVMRealPredicate relation, double number) const {
    return LLVMBuildFCmp(module.builder(), relation, value, Like(number).value, "");
  }
  Real Call(const char* intrinsic) const {
    return {module, module.CallIntrinsic(intrinsic, {LLVMTypeOf(value)}, {value})};
  }
  // Applies an operator of 64-bit integers to the bits of both.
  Real OnBits(LLVMOpcode op, Real other) const {
    LLVMBuilderRef builder = module.builder();
    LLVMTypeRef bits = module.Type(ScalarType::kI64, Module::LanesOf(value));
    LLVMValueRef result = LLVMBuildBinOp(builder, op, LLVMBuildBitCast(builder, value, bits, ""),
                                         LLVMBuildBitCast(builder, other.value, bits, ""), "");
    return {module, LLVMBuildBitCast(builder, result, LLVMTypeOf(value), "")};
  }
  Real OnBits(LLVMOpcode op, uint64_t bits) const {
    return OnBits(op, Like(std::bit_cast<double>(bits)));
  }

  Module& module;
  LLVMValueRef value;
};

Real operator+(Real a, Real b) { return a.Binary(LLVMFAdd, b); }
Real operator-(Real a, Real b) { return a.Binary(LLVMFSub, b); }
Real operator*(Real a, Real b) { return a.Binary(LLVMFMul, b); }
Real operator/(Real a, Real b) { return a.Binary(LLVMFDiv, b); }
Real operator-(Real a) { return {a.module, LLVMBuildFNeg(a.module.builder(), a.value, "")}; }

Real Fma(Real a, Real b, Real c) {
  return {a.module,
          a.module.CallIntrinsic("llvm.fma", {LLVMTypeOf(a.value)}, {a.value, b.value, c.value})};
}

Real Select(LLVMValueRef condition, Real a, Real b) {
  return {a.module, LLVMBuildSelect(a.module.builder(), condition, a.value, b.value, "")};
}

// The even and the odd terms are summed apart, which halves the chain of dependent instructions.
Real Polynomial(absl::Span<const double> coefficients, Real x) {
  const Real square = x * x;
  const auto sum_from = [&](size_t first) {
    LLVMValueRef sum = x.Like(coefficients[first]).value;
    for (size_t i = first + 2; i < coefficients.size(); i += 2) {
      sum = Fma({x.module, sum}, square, x.Like(coefficients[i])).value;
    }
    return Real{x.module, sum};
  };
  // The highest coefficient comes first, so the last one belongs to the even terms.
  const size_t first_odd = coefficients.size() % 2;
  const Real odd = sum_from(first_odd);
  return Fma(odd, x, sum_from(1 - first_odd));
}

// The sum of the two is more exact than an f64. Likewise, a variable whose name ends in `_low`
// holds what rounding has dropped from another.
struct Logarithm {
  Real head;
  Real tail;
};

// x = 2^e * (1 + f) / (1 - f), where |f| < 0.172. Then log(x) = e log(2) + 2 f + 2 f^3 / 3 + ...
Logarithm LogOfNormal(Real x) {
  const Real one = x.Like(1), two = x.Like(2);
  const Real biased = x.OnBits(LLVMAdd, 0x3ff0'0000'0000'0000 - 0x3fe6'a09e'0000'0000);
  const Real e = biased.OnBits(LLVMLShr, 52).OnBits(LLVMOr, x.Like(0x1p52)) - x.Like(0x1p52 + 1023);
  const Real u =
      biased.OnBits(LLVMAnd, 0x000f'ffff'ffff'ffff).OnBits(LLVMAdd, 0x3fe6'a09e'0000'0000) - one;
  const Real inverse = one / (u + two);
  const Real f = u * inverse;
  const Real f_low = inverse * Fma(-f, u, Fma(-two, f, u));
  const Real square = f * f;
  const Real whole = e * x.Like(kLog2);
  const Real head = Fma(two, f, whole);
  const Real head_low = Fma(e, x.Like(kLog2Low), Fma(two, f, whole - head));
  const Real tail = Fma(Fma(two, square, two), f_low, head_low);
  return {head, Fma(Polynomial(kCoefficientsOfLog, square), square * f, tail)};
}

// product + rest = n log(2) + r, where |r| < 0.347. Adding `shift` rounds to an integer.
Real NormalExp(Real product, Real rest) {
  const Real one = rest.Like(1), shift = rest.Like(0x1.8p52);
  const Real shifted = Fma(product + rest, rest.Like(std::numbers::log2e), shift);
  const Real minus_n = shift - shifted;
  const Real a = Fma(minus_n, rest.Like(kLog2), product);
  const Real b = Fma(minus_n, rest.Like(kLog2Low), rest);
  const Real r = a + b;
  const Real r_low = (a - r) + b;
  const Real first = one + r;
  const Real small = Fma(r_low, first, (one - first) + r);
  const Real higher = Polynomial(kCoefficientsOfExp, r);
  const Real exp_r = first + Fma(higher, r * r, small);
  return exp_r.OnBits(LLVMAdd, shifted.OnBits(LLVMShl, 52));
}

}  // namespace

LLVMValueRef EmitPower(Module& module, LLVMValueRef base, LLVMValueRef exponent,
                       absl::FunctionRef<LLVMValueRef()> library) {
  LLVMBuilderRef builder = module.builder();
  const auto both = [&](LLVMValueRef a, LLVMValueRef b) { return LLVMBuildAnd(builder, a, b, ""); };
  using Limits = std::numeric_limits<double>;
  const Real x{module, base}, y{module, exponent};

  const Logarithm log = LogOfNormal(x);
  const Real product = y * log.head;
  const Real product_low = Fma(y, log.head, -product);
  const Real power = NormalExp(product, Fma(y, log.tail, product_low));
  LLVMValueRef is_usual = x.Is(LLVMRealOGE, Limits::min());
  is_usual = both(is_usual, x.Is(LLVMRealOLE, Limits::max()));
  is_usual = both(is_usual, y.Call("llvm.fabs").Is(LLVMRealOLE, 8));
  is_usual = both(is_usual, product.Call("llvm.fabs").Is(LLVMRealOLT, 700));

  // Only an odd power keeps the sign of a zero.
  LLVMValueRef is_zero = x.Is(LLVMRealOEQ, 0);
  is_zero = both(is_zero, (y - y.Call("llvm.trunc")).Is(LLVMRealONE, 0));
  const Real of_zero = Select(y.Is(LLVMRealOLT, 0), x.Like(Limits::infinity()), x.Like(0));

  ControlFlow flow(module);
  LLVMValueRef result = flow.NewVariable(Select(is_usual, power, of_zero).value);
  LLVMValueRef is_rare = LLVMBuildNot(builder, LLVMBuildOr(builder, is_usual, is_zero, ""), "");
  flow.IfElse(
      LLVMBuildNot(builder, flow.Any(is_rare), ""), [] {},
      [&] {
        LLVMValueRef general = library();
        flow.Set(result, LLVMBuildSelect(builder, is_rare, general, flow.Get(result), ""));
      });
  return flow.Get(result);
}

}  // namespace stencild::backends::cpu

#include "backends/cpu/math/real.h"

#include <cmath>
#include <vector>

#include "base/values/arithmetic.h"

namespace stencild::backends::cpu {
namespace {

Real EmittedOf(Real a, Real b) { return a.is_literal() ? b : a; }

Real Binary(LLVMOpcode op, Real a, Real b) {
  const Real model = EmittedOf(a, b);
  Module& module = model.module();
  return {module, LLVMBuildBinOp(module.builder(), op, a.Like(model), b.Like(model), "")};
}

Mask Compare(LLVMRealPredicate relation, Real a, Real b) {
  const Real model = EmittedOf(a, b);
  Module& module = model.module();
  return {&module, LLVMBuildFCmp(module.builder(), relation, a.Like(model), b.Like(model), "")};
}

Real Call(const char* intrinsic, Real x) {
  return {x.module(), x.module().CallIntrinsic(intrinsic, {LLVMTypeOf(x.value())}, {x.value()})};
}

// Returns the bits of `x` as integers.
LLVMValueRef Bits(Real x, Real model) {
  Module& module = model.module();
  LLVMTypeRef type =
      module.Type(model.ByType(ScalarType::kU32, ScalarType::kU64), Module::LanesOf(model.value()));
  return LLVMBuildBitCast(module.builder(), x.Like(model), type, "");
}

Mask CompareBits(LLVMIntPredicate relation, Real a, uint64_t bits) {
  return {&a.module(),
          LLVMBuildICmp(a.module().builder(), relation, Bits(a, a), Bits(a.FromBits(bits), a), "")};
}

// Requires: the operands fill whole registers of AVX-512.
Real ScaleInOneInstruction(Real x, Real n) {
  constexpr int32_t kCurrentRounding = 4;
  Module& module = x.module();
  const int width = module.target().vector_bytes / SizeOf(x.type());
  LLVMValueRef all_lanes =
      LLVMConstAllOnes(module.Type(x.ByType(ScalarType::kU16, ScalarType::kU8)));
  std::vector<LLVMValueRef> registers;
  for (int first = 0; first < Module::LanesOf(x.value()); first += width) {
    LLVMValueRef part = module.Subvector(x.value(), first, width);
    registers.push_back(module.CallIntrinsic(
        x.ByType("llvm.x86.avx512.mask.scalef.ps.512", "llvm.x86.avx512.mask.scalef.pd.512"), {},
        {part, module.Subvector(n.value(), first, width), part, all_lanes,
         module.Constant(kCurrentRounding)}));
  }
  return {module, module.Concatenate(registers)};
}

}  // namespace

Mask operator&(Mask a, Mask b) {
  return {a.module, LLVMBuildAnd(a.module->builder(), a.value, b.value, "")};
}
Mask operator|(Mask a, Mask b) {
  return {a.module, LLVMBuildOr(a.module->builder(), a.value, b.value, "")};
}
Mask operator!(Mask a) { return {a.module, LLVMBuildNot(a.module->builder(), a.value, "")}; }

LLVMValueRef Real::Like(Real model) const {
  if (!is_literal()) return value_;
  Module& module = model.module();
  return module.Splat(module.Constant(Cast(literal_, model.type())),
                      Module::LanesOf(model.value()));
}

ScalarType Real::type() const {
  const bool is_f32 =
      LLVMTypeOf(value_) == module_->Type(ScalarType::kF32, Module::LanesOf(value_));
  return is_f32 ? ScalarType::kF32 : ScalarType::kF64;
}

Real Real::FromBits(uint64_t bits) const {
  return {*module_, module_->Splat(module_->Constant(Scalar::FromBits(type(), bits)),
                                   Module::LanesOf(value_))};
}

uint64_t Real::BitsOf(double literal) const { return Cast(literal, type()).bits(); }

Real operator+(Real a, Real b) { return Binary(LLVMFAdd, a, b); }
Real operator-(Real a, Real b) { return Binary(LLVMFSub, a, b); }
Real operator*(Real a, Real b) { return Binary(LLVMFMul, a, b); }
Real operator/(Real a, Real b) { return Binary(LLVMFDiv, a, b); }
Real operator-(Real a) { return {a.module(), LLVMBuildFNeg(a.module().builder(), a.value(), "")}; }
Mask operator<(Real a, Real b) { return Compare(LLVMRealOLT, a, b); }
Mask operator<=(Real a, Real b) { return Compare(LLVMRealOLE, a, b); }
Mask operator>(Real a, Real b) { return Compare(LLVMRealOGT, a, b); }
Mask operator>=(Real a, Real b) { return Compare(LLVMRealOGE, a, b); }
Mask operator==(Real a, Real b) { return Compare(LLVMRealOEQ, a, b); }

Real Fma(Real a, Real b, Real c) {
  const Real model = EmittedOf(EmittedOf(a, b), c);
  Module& module = model.module();
  return {module, module.CallIntrinsic("llvm.fma", {LLVMTypeOf(model.value())},
                                       {a.Like(model), b.Like(model), c.Like(model)})};
}

Real Select(Mask condition, Real a, Real b) {
  const Real model = EmittedOf(a, b);
  Module& module = model.module();
  return {module,
          LLVMBuildSelect(module.builder(), condition.value, a.Like(model), b.Like(model), "")};
}

Real Abs(Real x) { return Call("llvm.fabs", x); }
Real Sqrt(Real x) { return Call("llvm.sqrt", x); }
Real Trunc(Real x) { return Call("llvm.trunc", x); }
Real AtMost(Real x, Real limit) { return Select(limit < x, limit, x); }
Real AtLeast(Real x, Real limit) { return Select(limit > x, limit, x); }
Real TimesSign(Real x, Real sign) { return OnBits(LLVMXor, x, OnBits(LLVMAnd, sign, -0.0)); }

Real Scale(Real x, Real n) {
  const Target& target = x.module().target();
  if (target.has_avx512 && Module::LanesOf(x.value()) * SizeOf(x.type()) >= target.vector_bytes) {
    return ScaleInOneInstruction(x, n);
  }
  // Each half of `n` is the exponent of a normal number.
  const double biased = x.rounder() + x.exponent_bias();
  const Real half = Fma(n, 0.5, biased);
  const Real rest = (n - (half - biased)) + biased;
  const Real scaled = x * ShiftLeft(half, x.fraction_bits());
  return scaled * ShiftLeft(rest, x.fraction_bits());
}

Real OnBits(LLVMOpcode op, Real a, Real b) {
  const Real model = EmittedOf(a, b);
  LLVMBuilderRef builder = model.module().builder();
  LLVMValueRef left = Bits(a, model);
  LLVMValueRef result = LLVMBuildBinOp(builder, op, left, Bits(b, model), "");
  return {model.module(), LLVMBuildBitCast(builder, result, LLVMTypeOf(model.value()), "")};
}

Real ShiftLeft(Real x, int bits) { return OnBits(LLVMShl, x, x.FromBits(bits)); }

Mask HasAnyOfBits(Real x, uint64_t bits) {
  return CompareBits(LLVMIntNE, OnBits(LLVMAnd, x, x.FromBits(bits)), 0);
}

Mask IsPositiveNormal(Real x) {
  const uint64_t least = uint64_t{1} << x.fraction_bits();
  return CompareBits(LLVMIntULT, OnBits(LLVMSub, x, x.FromBits(least)), x.BitsOf(INFINITY) - least);
}

Real Polynomial::operator()(Real x) const {
  // Beyond this length, the even and the odd terms are summed apart, which halves the chain of
  // dependent instructions.
  constexpr size_t kShort = 6;
  const absl::Span<const double> coefficients = x.ByType<absl::Span<const double>>(f32, f64);
  const auto sum = [&](size_t first, size_t step, Real power) {
    Real total = coefficients[first];
    for (size_t i = first + step; i < coefficients.size(); i += step) {
      total = Fma(total, power, coefficients[i]);
    }
    return total;
  };
  if (coefficients.size() <= kShort) return sum(0, 1, x);
  // The last coefficient belongs to the even terms.
  const size_t first_odd = coefficients.size() % 2;
  const Real square = x * x;
  const Real odd = sum(first_odd, 2, square);
  return Fma(odd, x, sum(1 - first_odd, 2, square));
}

}  // namespace stencild::backends::cpu

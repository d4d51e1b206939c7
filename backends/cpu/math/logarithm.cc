#include "backends/cpu/math/logarithm.h"

#include <cmath>
#include <numbers>

#include "backends/cpu/math/polynomials.h"

namespace stencild::backends::cpu {
namespace {

// Returns log((1 + u) * 2^e). With f = u / (2 + u), log(1 + u) is 2 f + 2 f^3 / 3 + ..., and 2 f is
// u - u f. So the largest term is exact, and the quotient's rounding hardly matters.
Real LogOfParts(Real u, Real e) {
  const Extended log2 = LogOfTwo(u);
  const Real f = u / (u + 2);
  const Real square = f * f;
  const Real higher = kLogPolynomial(square);
  const Real bracket = Fma(higher, square, -u);
  return Fma(e, log2.head, u + Fma(f, bracket, e * log2.tail));
}

// Returns log(1 + y). Requires: `y` is not negative, and is well below the largest float.
Real LogOfOnePlus(Real y) {
  const Real e = Split(1 + y).exponent;
  const Real inverse_power = ShiftLeft((y.rounder() + y.exponent_bias()) - e, y.fraction_bits());
  return LogOfParts(Fma(y, inverse_power, inverse_power - 1), e);
}

// Models often compute a logarithm everywhere, and select it only where the argument is positive.
// The other arguments are therefore not left to the library.
Approximation WithSpecialCases(Real x, Real log) {
  const Mask is_positive = x > 0;
  const Real otherwise = Select(x == 0, x.Constant(-INFINITY), NAN);
  return {Select(is_positive, log, otherwise), is_positive & !IsPositiveNormal(x)};
}

// Up to this, a square is finite.
double LargestToSquare(Real model) { return model.ByType(0x1p63, 0x1p511); }

}  // namespace

Scaled Split(Real x) {
  const uint64_t least = x.BitsOf(std::numbers::sqrt2 / 2);
  const uint64_t fraction_mask = (uint64_t{1} << x.fraction_bits()) - 1;
  const Real biased = OnBits(LLVMAdd, x, x.FromBits(x.BitsOf(1) - least));
  const Real field = OnBits(LLVMLShr, biased, x.FromBits(x.fraction_bits()));
  const Real exponent = OnBits(LLVMOr, field, x.rounder()) - (x.rounder() + x.exponent_bias());
  const Real fraction = OnBits(LLVMAnd, biased, x.FromBits(fraction_mask));
  return {OnBits(LLVMAdd, fraction, x.FromBits(least)), exponent};
}

// x = 2^e * (1 + f) / (1 - f), where |f| < 0.172. Then log(x) = e log(2) + 2 f + 2 f^3 / 3 + ...
Extended ExtendedLog(Real x) {
  const Extended log2 = LogOfTwo(x);
  const auto [fraction, e] = Split(x);
  const Real u = fraction - 1;
  const Real inverse = 1 / (u + 2);
  const Real f = u * inverse;
  const Real remainder = Fma(-2, f, u);
  const Real f_low = inverse * Fma(-f, u, remainder);
  const Real square = f * f;
  const Real whole = e * log2.head;
  const Real head = Fma(2, f, whole);
  const Real head_low = Fma(e, log2.tail, Fma(2, f, whole - head));
  const Real tail = Fma(Fma(2, square, 2), f_low, head_low);
  const Real higher = kLogPolynomial(square);
  return {head, Fma(higher, square * f, tail)};
}

Approximation Log(Real x) {
  const auto [fraction, e] = Split(x);
  return WithSpecialCases(x, LogOfParts(fraction - 1, e));
}

// The extra bits make the result exact at the powers of ten.
Approximation Log10(Real x) {
  const auto factor = x.ByType<Extended>({0x1.bcb7b2p-2, -0x1.5b235ep-27},
                                         {0x1.bcb7b1526e50ep-2, 0x1.95355baaafad3p-57});
  const auto [head, tail] = ExtendedLog(x);
  return WithSpecialCases(x, Fma(head, factor.head, Fma(tail, factor.head, head * factor.tail)));
}

Approximation Asinh(Real x) {
  const Real size = Abs(x);
  const Real root = Sqrt(Fma(size, size, 1));
  const Real log = LogOfOnePlus(Fma(size, size / (1 + root), size));
  return {TimesSign(log, x), size > LargestToSquare(x)};
}

Approximation Acosh(Real x) {
  const Real t = x - 1;
  const Real log = LogOfOnePlus(t + Sqrt(Fma(t, t, t + t)));
  return {Select(x >= 1, log, NAN), x > LargestToSquare(x)};
}

Approximation Atanh(Real x) {
  const Real size = Abs(x);
  const Real gap = 1 - size;
  const Real half_log = 0.5 * LogOfOnePlus((size + size) / gap);
  // This is infinite at 1, and NaN beyond.
  const Real outside = Select(gap == 0, x.Constant(INFINITY), NAN);
  return {TimesSign(Select(gap > 0, half_log, outside), x)};
}

}  // namespace stencild::backends::cpu

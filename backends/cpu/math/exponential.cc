#include "backends/cpu/math/exponential.h"

#include <numbers>

#include "backends/cpu/math/polynomials.h"

namespace stencild::backends::cpu {
namespace {

// exp(x) = (1 + excess) * 2^exponent, where 1 + excess is between sqrt(1/2) and sqrt(2).
struct Reduced {
  Real excess;
  Real exponent;
};

Real NearestExponent(Real x) { return Fma(x, std::numbers::log2e, x.rounder()) - x.rounder(); }

Reduced Reduce(Real x) {
  const Extended log2 = LogOfTwo(x);
  const Real n = NearestExponent(x);
  const Real minus_n = -n;
  const Real r = Fma(minus_n, log2.tail, Fma(minus_n, log2.head, x));
  const Real higher = kExpPolynomial(r);
  return {Fma(higher, r * r, r), n};
}

// Requires: x is at most LargestFinite().
Real ExpMinusOne(Real x) {
  const auto [excess, n] = Reduce(x);
  const Real power = ShiftLeft(n + (x.rounder() + x.exponent_bias()), x.fraction_bits());
  return Fma(excess, power, power - 1);
}

// Up to this argument, the exponential is sure to be finite.
double LargestFinite(Real model) { return model.ByType(88, 709); }

}  // namespace

Extended LogOfTwo(Real model) {
  return model.ByType<Extended>({0x1.62e4p-1, 0x1.7f7d1cp-20},
                                {0x1.62e42fefa38p-1, 0x1.ef35793c7673p-45});
}

Scaled ExpOfSum(Extended x) {
  const Extended log2 = LogOfTwo(x.head);
  const Real n = NearestExponent(x.head + x.tail);
  const Real minus_n = -n;
  const Real a = Fma(minus_n, log2.head, x.head);
  const Real b = Fma(minus_n, log2.tail, x.tail);
  const Real r = a + b;
  const Real r_low = (a - r) + b;
  const Real first = 1 + r;
  const Real small = Fma(r_low, first, (1 - first) + r);
  const Real higher = kExpPolynomial(r);
  return {first + Fma(higher, r * r, small), n};
}

Approximation Exp(Real x) {
  const auto [excess, n] = Reduce(AtLeast(AtMost(x, LimitOfExp(x)), -LimitOfExp(x)));
  return {Scale(1 + excess, n)};
}

Approximation Sinh(Real x) {
  const Real size = Abs(x);
  const Real t = ExpMinusOne(size);
  return {TimesSign(0.5 * (t + t / (t + 1)), x), size > LargestFinite(x)};
}

Approximation Cosh(Real x) {
  const Real size = Abs(x);
  const auto [excess, n] = Reduce(size);
  const Real e = Scale(1 + excess, n);
  return {Fma(0.5, e, 0.5 / e), size > LargestFinite(x)};
}

Approximation Tanh(Real x) {
  // Beyond this, the result rounds to 1.
  constexpr double kSaturated = 20;
  const Real t = ExpMinusOne(2 * AtMost(Abs(x), kSaturated));
  return {TimesSign(t / (t + 2), x)};
}

}  // namespace stencild::backends::cpu

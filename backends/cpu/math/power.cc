#include "backends/cpu/math/power.h"

#include <cmath>

#include "backends/cpu/llvm/control_flow.h"
#include "backends/cpu/math/exponential.h"
#include "backends/cpu/math/logarithm.h"
#include "backends/cpu/math/polynomials.h"

namespace stencild::backends::cpu {
namespace {

// The logarithm's error is multiplied by the exponent.
constexpr double kLargestExponent = 64;

Real PowerOfNormal(Real x, Real y) {
  const Extended log = ExtendedLog(x);
  const Real product = y * log.head;
  const Real rest = Fma(y, log.tail, Fma(y, log.head, -product));
  const auto [fraction, n] =
      ExpOfSum({AtLeast(AtMost(product, LimitOfExp(x)), -LimitOfExp(x)), rest});
  return Scale(fraction, n);
}

// Returns x^y, given |x|^y.
Real WithSign(Real magnitude, Real x, Real y) {
  const Mask is_integer = y == Trunc(y);
  const Real half = 0.5 * y;
  const Mask is_odd = is_integer & !(half == Trunc(half));
  const Real power = Select(is_odd, TimesSign(magnitude, x), magnitude);
  return Select((!is_integer) & (x < 0), NAN, power);
}

}  // namespace

// If the exponent is a constant, as it usually is, the tests of it are folded away.
Approximation Power(Real x, Real y) {
  const Real size = Abs(x);
  const Mask is_zero = x == 0;
  const Real of_zero = Select(y < 0, INFINITY, Select(y > 0, 0, x.Constant(1)));
  const Real magnitude = Select(is_zero, of_zero, PowerOfNormal(size, y));

  const Mask is_usual = (is_zero | IsPositiveNormal(size)) & (Abs(y) <= kLargestExponent);
  if (LLVMIsConstant(y.value())) return {WithSign(magnitude, x, y), !is_usual};

  ControlFlow flow(x.module());
  LLVMValueRef power = flow.NewVariable(magnitude.value());
  flow.If(flow.Any(HasAnyOfBits(x, x.BitsOf(-0.0)).value),
          [&] { flow.Set(power, WithSign(magnitude, x, y).value()); });
  return {{x.module(), flow.Get(power)}, !is_usual};
}

// |x| = a * 8^q. Newton's method improves y = a^(-1/3) without a division, and then the root a y^2.
Approximation Cbrt(Real x) {
  const Real size = Abs(x);
  const auto [fraction, e] = Split(size);
  const Real q = Fma(e, 1.0 / 3, x.rounder()) - x.rounder();
  // This is -1, 0 or 1. The parabola gives 2^(-rest/3) there.
  const Real rest = Fma(q, -3, e);
  const Real factor = Fma(Fma(rest, 0.026810787939486, -0.233110261955387), rest, 1);
  const Real a = Scale(fraction, rest);
  Real y = kInverseCbrtPolynomial(fraction) * factor;
  if (x.type() == ScalarType::kF64) {
    const Real error = Fma(-(a * y), y * y, 1);
    y = Fma(y * (1.0 / 3), error, y);
  }
  const Real square = y * y;
  const Real root = a * square;
  const Real excess = Fma(root * root, root, -a);
  const Real better = Fma(square * (-1.0 / 3), excess, root);
  const Mask is_zero = x == 0;
  return {Select(is_zero, x, TimesSign(Scale(better, q), x)), !(is_zero | IsPositiveNormal(size))};
}

}  // namespace stencild::backends::cpu

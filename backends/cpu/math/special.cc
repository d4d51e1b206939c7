#include "backends/cpu/math/special.h"

#include <cmath>

#include "backends/cpu/llvm/control_flow.h"
#include "backends/cpu/math/exponential.h"
#include "backends/cpu/math/polynomials.h"

namespace stencild::backends::cpu {
namespace {

// Returns erfc(|x|).
Real ErfcOfSize(Real x) {
  // The result is zero from here on.
  const Real a = AtMost(Abs(x), x.ByType(10.4, 27.5));
  const Real inverse = 1 / (a + 3);
  const Real rough = (a - 3) * inverse;
  const Real remainder = Fma(-3, rough + 1, a);
  const Real t = Fma(Fma(-rough, a, remainder), inverse, rough);
  const Real square = a * a;
  const Real minus_square = -square;
  const auto [gaussian, n] = ExpOfSum({minus_square, Fma(-a, a, square)});
  const Real numerator = Fma(kErfcPolynomial(t), gaussian, gaussian);
  return Scale(numerator / Fma(2, a, 1), n);
}

// Returns (x - 1) (x - 2) ..., down to the last factor of at least `least`.
Extended FallingProduct(Real x, Real least) {
  Module& module = x.module();
  ControlFlow flow(module);
  LLVMValueRef head = flow.NewVariable(x.Constant(1).value());
  LLVMValueRef tail = flow.NewVariable(x.Constant(0).value());
  LLVMValueRef next = flow.NewVariable((x - 1).value());
  const auto get = [&](LLVMValueRef variable) { return Real(module, flow.Get(variable)); };
  flow.Loop([&](absl::FunctionRef<void(LLVMValueRef)> leave_if) {
    const Mask goes_on = get(next) >= least;
    leave_if(LLVMBuildNot(module.builder(), flow.Any(goes_on.value), ""));
    const Real factor = Select(goes_on, get(next), 1);
    const Real before = get(head);
    const Real product = before * factor;
    const Real product_low = Fma(before, factor, -product);
    flow.Set(tail, Fma(get(tail), factor, product_low).value());
    flow.Set(head, product.value());
    flow.Set(next, (get(next) - 1).value());
  });
  return {get(head), get(tail)};
}

}  // namespace

Approximation Erf(Real x) {
  const Real small = Fma(kErfPolynomial(x * x), x, x);
  const Real large = TimesSign(1 - ErfcOfSize(x), x);
  return {Select(Abs(x) < 1, small, large)};
}

Approximation Erfc(Real x) {
  const Real of_size = ErfcOfSize(x);
  return {Select(x < 0, 2 - of_size, of_size)};
}

// With x = n + f and |f| <= 1/2, gamma(x) = gamma(1 + f) (1 + f) (2 + f) ... (x - 1). If n is zero,
// it is gamma(1 + f) / x instead.
Approximation Gamma(Real x) {
  const Mask is_usual = IsPositiveNormal(x) & (x < x.ByType(35.0, 171.5));
  const Real a = Select(is_usual, x, 1);
  const Real f = a - ((a + x.rounder()) - x.rounder());
  const auto [head, tail] = FallingProduct(a, f + 0.5);
  const Real scale = Select(f == a, a, 1);
  const Real higher = kGammaPolynomial(f) * scale;
  return {(head + tail) / Fma(higher, f, scale), !is_usual};
}

// The rounded quotient may be one too large. The remainder is exact even then.
Approximation Fmod(Real a, Real b) {
  const Real dividend = Abs(a);
  const Real divisor = Abs(b);
  const Real quotient = Trunc(dividend / divisor);
  const Real remainder = Fma(-quotient, divisor, dividend);
  const Real size = Select(remainder < 0, remainder + divisor, remainder);
  return {TimesSign(size, a), !((quotient < a.rounder()) & (divisor < INFINITY))};
}

}  // namespace stencild::backends::cpu

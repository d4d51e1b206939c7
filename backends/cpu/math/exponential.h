// The exponential function, and the hyperbolic functions that are made from it.

#ifndef STENCILD_BACKENDS_CPU_MATH_EXPONENTIAL_H_
#define STENCILD_BACKENDS_CPU_MATH_EXPONENTIAL_H_

#include "backends/cpu/math/real.h"

namespace stencild::backends::cpu {

// The head has so few digits that its products with exponents are exact.
Extended LogOfTwo(Real model);

// The number fraction * 2^exponent, which may be beyond the range of a float.
struct Scaled {
  Real fraction;
  Real exponent;
};

// Beyond this size of its argument, the exponential is zero or infinite.
inline double LimitOfExp(Real model) { return model.ByType(110, 760); }

// Returns exp(x.head + x.tail). Requires: the sum is within LimitOfExp(), and the tail is below 1.
Scaled ExpOfSum(Extended x);

Approximation Exp(Real x);
Approximation Sinh(Real x);
Approximation Cosh(Real x);
Approximation Tanh(Real x);

}  // namespace stencild::backends::cpu

#endif  // STENCILD_BACKENDS_CPU_MATH_EXPONENTIAL_H_

// Logarithms, and the inverse hyperbolic functions that are made from them.

#ifndef STENCILD_BACKENDS_CPU_MATH_LOGARITHM_H_
#define STENCILD_BACKENDS_CPU_MATH_LOGARITHM_H_

#include "backends/cpu/math/exponential.h"
#include "backends/cpu/math/real.h"

namespace stencild::backends::cpu {

// Returns `x` with a fraction between sqrt(1/2) and sqrt(2). Requires: IsPositiveNormal(x).
Scaled Split(Real x);

// Returns log(x) with about seven more bits than a float has. Requires: IsPositiveNormal(x).
Extended ExtendedLog(Real x);

Approximation Log(Real x);
Approximation Log10(Real x);
Approximation Asinh(Real x);
Approximation Acosh(Real x);
Approximation Atanh(Real x);

}  // namespace stencild::backends::cpu

#endif  // STENCILD_BACKENDS_CPU_MATH_LOGARITHM_H_

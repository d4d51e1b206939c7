// The error functions, the gamma function, and the remainder of a division.

#ifndef STENCILD_BACKENDS_CPU_MATH_SPECIAL_H_
#define STENCILD_BACKENDS_CPU_MATH_SPECIAL_H_

#include "backends/cpu/math/real.h"

namespace stencild::backends::cpu {

Approximation Erf(Real x);
Approximation Erfc(Real x);
Approximation Gamma(Real x);
// The result is exact.
Approximation Fmod(Real a, Real b);

}  // namespace stencild::backends::cpu

#endif  // STENCILD_BACKENDS_CPU_MATH_SPECIAL_H_

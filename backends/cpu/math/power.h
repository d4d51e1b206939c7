// Powers and cube roots. Microphysics spends most of its time in powers, often of zero.

#ifndef STENCILD_BACKENDS_CPU_MATH_POWER_H_
#define STENCILD_BACKENDS_CPU_MATH_POWER_H_

#include "backends/cpu/math/real.h"

namespace stencild::backends::cpu {

Approximation Power(Real x, Real y);
Approximation Cbrt(Real x);

}  // namespace stencild::backends::cpu

#endif  // STENCILD_BACKENDS_CPU_MATH_POWER_H_

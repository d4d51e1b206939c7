// The trigonometric functions and their inverses.

#ifndef STENCILD_BACKENDS_CPU_MATH_TRIGONOMETRY_H_
#define STENCILD_BACKENDS_CPU_MATH_TRIGONOMETRY_H_

#include "backends/cpu/math/real.h"

namespace stencild::backends::cpu {

// Models compute their geometry from differences of nearby sines and cosines, which magnifies an
// error in the last bit. So in f64 these two are nearly always rounded correctly, as glibc's are.
Approximation Sin(Real x);
Approximation Cos(Real x);

Approximation Tan(Real x);
Approximation Asin(Real x);
Approximation Acos(Real x);
Approximation Atan(Real x);
Approximation Atan2(Real y, Real x);

}  // namespace stencild::backends::cpu

#endif  // STENCILD_BACKENDS_CPU_MATH_TRIGONOMETRY_H_

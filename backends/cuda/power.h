// The source of the function that CUDA kernels call for a power of f64.
//
// Microphysics spends most of its time in powers. CUDA's pow() is a subroutine that is exact enough
// for any exponent, and handles every special case on the way. This one is inlined, and takes only
// the common case: a positive, normal base, an exponent of at most 8, and a normal result. It
// leaves the others to pow(). Its error is below one unit in the last place, so a power that is
// representable comes out exactly.

#ifndef STENCILD_BACKENDS_CUDA_POWER_H_
#define STENCILD_BACKENDS_CUDA_POWER_H_

#include "absl/strings/string_view.h"

namespace stencild::backends::cuda {

// A name that ends in `_low` holds what rounding has dropped from the value of the same name.
inline constexpr absl::string_view kPowerSource = R"(
// Taylor's coefficients, from the highest. An instruction can read these directly.
static __constant__ f64 kOfLog[] = {2. / 21, 2. / 19, 2. / 17, 2. / 15, 2. / 13,
                                    2. / 11, 2. / 9,  2. / 7,  2. / 5,  2. / 3};
static __constant__ f64 kOfExp[] = {1. / 6227020800, 1. / 479001600, 1. / 39916800, 1. / 3628800,
                                    1. / 362880,     1. / 40320,     1. / 5040,     1. / 720,
                                    1. / 120,        1. / 24,        1. / 6,        1. / 2};

template <int kCount>
static __device__ __forceinline__ f64 Polynomial(const f64 (&coefficients)[kCount], f64 x) {
  f64 sum = coefficients[0];
#pragma unroll
  for (int i = 1; i < kCount; ++i) sum = fma(sum, x, coefficients[i]);
  return sum;
}

static __device__ __forceinline__ f64 TimesPowerOfTwo(f64 x, int n) {
  return __hiloint2double(u32(__double2hiint(x)) + (u32(n) << 20), __double2loint(x));
}

static __device__ __forceinline__ f64 Power(f64 x, f64 y) {
  // The first part of log(2) has so few digits that its products with exponents are exact.
  const f64 log2 = 0x1.62e42fefa38p-1, log2_low = 0x1.ef35793c7673p-45;

  // x = 2^e * (1 + f) / (1 - f), where |f| < 0.172. Then log(x) = e log(2) + 2 f + 2 f^3 / 3 + ...
  const u32 top = __double2hiint(x);
  const int e = i32(top - 0x3fe6a09e) >> 20;
  const f64 u = TimesPowerOfTwo(x, -e) - 1, divisor = u + 2;
  // A parabola gives the first 8 bits of the divisor's inverse, and each step triples them.
  f64 inverse = fma(fma(divisor, 0.1159, -0.7163), divisor, 1.4693);
  for (int step = 0; step < 2; ++step) {
    const f64 error = fma(-divisor, inverse, 1.0);
    inverse = fma(fma(error, error, error), inverse, inverse);
  }
  const f64 f = u * inverse, f_low = inverse * fma(-f, u, fma(-2.0, f, u));
  const f64 square = f * f, head = fma(2.0, f, e * log2);
  f64 tail = fma(f64(e), log2_low, fma(2.0, f, e * log2 - head));
  tail = fma(fma(2.0, square, 2.0), f_low, tail);
  tail = fma(Polynomial(kOfLog, square), square * f, tail);

  // y log(x) = n log(2) + r, where |r| < 0.347. Adding `shift` rounds to an integer.
  const f64 product = y * head, rest = fma(y, tail, fma(y, head, -product));
  const f64 shift = 0x1.8p52, shifted = fma(product + rest, 0x1.71547652b82fep0, shift);
  const int n = __double2loint(shifted);
  const f64 a = fma(shift - shifted, log2, product), b = fma(shift - shifted, log2_low, rest);
  const f64 r = a + b, r_low = (a - r) + b;

  const f64 first = 1 + r, first_low = (1 - first) + r;
  const f64 exp_r = first + fma(Polynomial(kOfExp, r), r * r, fma(r_low, first, first_low));
  const bool is_usual = top - 0x00100000 < 0x7fe00000 && fabs(y) <= 8 && u32(n) + 1020 <= 2040;
  return is_usual ? TimesPowerOfTwo(exp_r, n) : pow(x, y);
}
)";

}  // namespace stencild::backends::cuda

#endif  // STENCILD_BACKENDS_CUDA_POWER_H_

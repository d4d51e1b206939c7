#include "backends/cuda/power.h"

#include "absl/strings/str_join.h"
#include "absl/strings/substitute.h"
#include "absl/types/span.h"
#include "backends/cuda/power_constants.h"
#include "backends/gpu/operators.h"

namespace stencild::backends::cuda {
namespace {

// A name that ends in `_low` holds what rounding has dropped from the value of the same name.
constexpr absl::string_view kPowerSource = R"(
static __constant__ f64 kOfLog[] = {$0};
static __constant__ f64 kOfExp[] = {$1};

template <int kCount>
static __device__ __forceinline__ f64 Polynomial(const f64 (&coefficients)[kCount], f64 x) {
  f64 sum = coefficients[0];
#pragma unroll
  for (int i = 1; i < kCount; ++i) sum = fma(sum, x, coefficients[i]);
  return sum;
}

// Both `x` and the result must be normal.
static __device__ __forceinline__ f64 TimesPowerOfTwo(f64 x, int n) {
  return __hiloint2double(u32(__double2hiint(x)) + (u32(n) << 20), __double2loint(x));
}

// The same for an `x` near 1, where the result may underflow or overflow.
static __device__ __forceinline__ f64 TimesAnyPowerOfTwo(f64 x, int n) {
  n = n < -2000 ? -2000 : n > 2000 ? 2000 : n;
  return TimesPowerOfTwo(x, n >> 1) * TimesPowerOfTwo(1, n - (n >> 1));
}

// The result has a meaning only if `x` is positive and finite, and |y| <= 8.
static __device__ __forceinline__ f64 OrdinaryPower(f64 x, f64 y) {
  const f64 log2 = $2, log2_low = $3;

  // x = 2^e * (1 + f) / (1 - f), where |f| < 0.172. Then log(x) = e log(2) + 2 f + 2 f^3 / 3 + ...
  const bool is_subnormal = __double2hiint(x) < 0x00100000;
  if (is_subnormal) x *= 0x1p54;
  const int binade = i32(u32(__double2hiint(x)) - 0x3fe6a09e) >> 20;
  const int e = is_subnormal ? binade - 54 : binade;
  const f64 u = TimesPowerOfTwo(x, -binade) - 1, divisor = u + 2;
  const f64 rough = RoughInverse(divisor), error = fma(-divisor, rough, 1.0);
  const f64 inverse = fma(fma(error, error, error), rough, rough);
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
  return fabs(y) < 0.94 ? TimesPowerOfTwo(exp_r, n) : TimesAnyPowerOfTwo(exp_r, n);
}

static __device__ __forceinline__ f64 Power(f64 x, f64 y) {
  const f64 infinity = FromBits(u64(0x7ff) << 52), nan = FromBits(u64(0xfff) << 51);
  const bool is_ordinary = x > 0 & x < infinity;
  const f64 ordinary = OrdinaryPower(x, y);
  if (!(fabs(y) <= 8 && (is_ordinary || y != rint(y)))) return pow(x, y);
  const f64 limit = (x == 0) == (y < 0) ? infinity : 0;
  return is_ordinary ? ordinary : x == 0 | fabs(x) == infinity ? limit : nan;
}
)";

std::string Literals(absl::Span<const double> numbers) {
  return absl::StrJoin(numbers, ", ", [](std::string* out, double x) { *out += gpu::Literal(x); });
}

}  // namespace

std::string PowerSource() {
  return absl::Substitute(kPowerSource, Literals(kCoefficientsOfLog), Literals(kCoefficientsOfExp),
                          gpu::Literal(kLog2), gpu::Literal(kLog2Low));
}

}  // namespace stencild::backends::cuda

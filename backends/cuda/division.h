// The source of a division of f64 that has no branch.
//
// CUDA's own division jumps to a long subroutine if an operand is zero, not finite or of an extreme
// size. Physics often divides zeros, and the jumps also keep neighbouring divisions from
// overlapping or from sharing a divisor's inverse. Divide() takes the same Newton steps, and so
// rounds correctly too, but it handles zeros, infinities and NaNs in line. Of an extreme operand it
// only makes a note in a Doubt, and the kernel must then repeat its work with CUDA's division.

#ifndef STENCILD_BACKENDS_CUDA_DIVISION_H_
#define STENCILD_BACKENDS_CUDA_DIVISION_H_

#include "absl/strings/string_view.h"

namespace stencild::backends::cuda {

inline constexpr absl::string_view kDivisionSource = R"(
// Tells whether any operand was finite and not zero, but beyond 2^-500 or 2^500 in size.
struct Doubt {
  __device__ __forceinline__ void Note(f64 x) {
    // This is twice the upper half, plus 1 if the lower half is not zero. So the exponent fills its
    // top 11 bits. A zero wraps around in `below`, and an infinity or a NaN in `above`.
    const u64 bits = __double_as_longlong(x);
    const u32 size = (bits + (bits | 0xffffffff)) >> 32;
    const u32 below = size - 1, above = size + (1 << 21);
    least = below < least ? below : least;
    most = above > most ? above : most;
  }
  __device__ __forceinline__ bool Any() const {
    // The repetition must load its inputs again, so that it needs no values kept in registers.
    asm volatile("" ::: "memory");
    return least < (1023u - 500) << 21 | most > (1023u + 500) << 21;
  }
  u32 least = ~0u, most = 0;
};

// An f32 that is NaN if `x` is not finite, and zero if `x` is. It is cheaper to compare.
static __device__ __forceinline__ f32 TopOf(f64 x) { return __int_as_float(__double2hiint(x)); }

static __device__ __forceinline__ f64 Divide(f64 a, f64 b, Doubt& doubt) {
  doubt.Note(a);
  doubt.Note(b);
  const f64 rough = RoughInverse(b);
  f64 inverse = __hiloint2double(__double2hiint(rough), 1);
  const f64 error = fma(-b, inverse, 1.0);
  inverse = fma(fma(error, error, error), inverse, inverse);
  inverse = fma(fma(-b, inverse, 1.0), inverse, inverse);
  // The steps give NaN for a zero or an infinity, whose rough inverse is exact. But the rough
  // inverse sees only the upper half of `b`, and so takes some NaNs for infinities.
  if (TopOf(inverse) != TopOf(inverse) & b == b) inverse = rough;
  const f64 quotient = a * inverse, rest = fma(-b, quotient, a);
  return fabsf(TopOf(rest)) > 0 ? fma(inverse, rest, quotient) : quotient;
}
)";

}  // namespace stencild::backends::cuda

#endif  // STENCILD_BACKENDS_CUDA_DIVISION_H_

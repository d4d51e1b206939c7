// Emits a power of a vector of f64 in line.
//
// Microphysics spends most of its time in powers. libmvec's routine is slower than this, and much
// slower where a base is zero. The approximations are those of backends/cuda/power.cc, with an
// error below one unit in the last place. Negative, subnormal and infinite bases, exponents above
// 8 and extreme results are left to the library.

#ifndef STENCILD_BACKENDS_CPU_MATH_POWER_H_
#define STENCILD_BACKENDS_CPU_MATH_POWER_H_

#include "absl/functional/function_ref.h"
#include "backends/cpu/llvm/module.h"

namespace stencild::backends::cpu {

// `library` emits the call of a routine that takes any operands. Only rare lanes use its result.
//
// Requires: the target has fused multiply-add.
LLVMValueRef EmitPower(Module& module, LLVMValueRef base, LLVMValueRef exponent,
                       absl::FunctionRef<LLVMValueRef()> library);

}  // namespace stencild::backends::cpu

#endif  // STENCILD_BACKENDS_CPU_MATH_POWER_H_

// Emits the math functions, such as exp and sin.
//
// stencild has its own routine for each, because glibc has vector routines for only a few, and none
// on AArch64 before version 2.38. A routine does the same arithmetic for any number of lanes and on
// any target with fused multiply-add. It leaves rare arguments, such as a subnormal number or a
// huge angle, to the scalar library. docs/reference/targets.md gives the bounds on the errors.

#ifndef STENCILD_BACKENDS_CPU_MATH_FUNCTIONS_H_
#define STENCILD_BACKENDS_CPU_MATH_FUNCTIONS_H_

#include <vector>

#include "backends/cpu/llvm/module.h"
#include "stencild/base/operator.h"

namespace stencild::backends::cpu {

// A routine in line is faster, and a call takes less time to compile. The results are the same.
enum class Placement { kInline, kCall };

// Requires: the operands are floats of `type`, with equally many lanes.
LLVMValueRef EmitMathFunction(Module& module, Operator op, ScalarType type,
                              const std::vector<LLVMValueRef>& operands, Placement placement);

}  // namespace stencild::backends::cpu

#endif  // STENCILD_BACKENDS_CPU_MATH_FUNCTIONS_H_

#ifndef STENCILD_BACKENDS_CPU_MATH_OPERATORS_H_
#define STENCILD_BACKENDS_CPU_MATH_OPERATORS_H_

#include <vector>

#include "backends/cpu/llvm/module.h"
#include "backends/cpu/math/functions.h"
#include "stencild/base/operator.h"

namespace stencild::backends::cpu {

// Emits one of the loop IR's operators, from operands of `operand_type` to a `result_type`.
//
// Requires: the operands have equally many lanes, a power of two. They may fill several registers.
LLVMValueRef EmitOperator(Module& module, Operator op, ScalarType operand_type,
                          ScalarType result_type, const std::vector<LLVMValueRef>& operands,
                          Placement placement);

}  // namespace stencild::backends::cpu

#endif  // STENCILD_BACKENDS_CPU_MATH_OPERATORS_H_

// Emits the wrapping of a coordinate along a periodic dimension.

#ifndef STENCILD_BACKENDS_CPU_MEMORY_WRAP_H_
#define STENCILD_BACKENDS_CPU_MEMORY_WRAP_H_

#include "backends/cpu/llvm/module.h"
#include "compiler/loops/loops.h"

namespace stencild::backends::cpu {

// Returns the coordinate that `value` wraps, or `value` itself if it wraps none.
inline compiler::Value Unwrapped(const compiler::Kernel& kernel, compiler::Value value) {
  const compiler::Instruction& wrap = kernel.instructions[value];
  return wrap.kind == compiler::InstructionKind::kWrap ? wrap.operands[0] : value;
}

// Returns `x`, moved by a multiple of `length` to lie in the period from `start`. The three may be
// vectors of equal length. Requires: `length` is positive.
LLVMValueRef EmitWrap(Module& module, LLVMValueRef x, LLVMValueRef start, LLVMValueRef length);

}  // namespace stencild::backends::cpu

#endif  // STENCILD_BACKENDS_CPU_MEMORY_WRAP_H_

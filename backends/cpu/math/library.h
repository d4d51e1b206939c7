// Emits calls of glibc's math libraries. It uses only functions that version 2.28 has.

#ifndef STENCILD_BACKENDS_CPU_MATH_LIBRARY_H_
#define STENCILD_BACKENDS_CPU_MATH_LIBRARY_H_

#include "absl/types/span.h"
#include "backends/cpu/llvm/module.h"
#include "stencild/base/operator.h"

namespace stencild::backends::cpu {

// Calls the scalar function for each lane.
LLVMValueRef CallScalarLibrary(Module& module, Operator op, ScalarType type,
                               absl::Span<const LLVMValueRef> operands);

// Calls libmvec for exp, log and pow, and the scalar library for the rest. Requires: the target is
// an x86 with 16-byte vectors.
LLVMValueRef CallLibrary(Module& module, Operator op, ScalarType type,
                         absl::Span<const LLVMValueRef> operands);

}  // namespace stencild::backends::cpu

#endif  // STENCILD_BACKENDS_CPU_MATH_LIBRARY_H_

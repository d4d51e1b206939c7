// Estimates of what a kernel takes of a GPU's registers, and the fusion that they allow.

#ifndef STENCILD_BACKENDS_GPU_REGISTERS_H_
#define STENCILD_BACKENDS_GPU_REGISTERS_H_

#include "absl/status/statusor.h"
#include "compiler/compile.h"
#include "compiler/loops/loops.h"
#include "compiler/machine.h"
#include "compiler/trace.h"
#include "stencild/ir/program.h"
#include "stencild/v1/artifact.pb.h"

namespace stencild::backends::gpu {

// The 32-bit registers for the most values that are alive at once, if the instructions run in their
// order. Constants and formulas take none.
int RegisterPressure(const compiler::Kernel& kernel);

// The pressure that a thread bears without spilling, in a work group of `threads`.
int RegisterBudget(const compiler::Machine& machine, int threads);

// Compiles to loops, with as much fusion as keeps each kernel within `budget`. If none does, the
// result is that which comes closest. `trace` sees the passes of the result alone.
absl::StatusOr<compiler::CompiledProgram> CompileWithinRegisterBudget(
    int budget, const ir::Program& program, const v1::Variant& variant,
    const compiler::Machine& machine, compiler::Trace trace);

}  // namespace stencild::backends::gpu

#endif  // STENCILD_BACKENDS_GPU_REGISTERS_H_

// Keeps kernels within a GPU's register file. It estimates the registers that each kernel needs,
// and compiles a statement again with less fusion until they fit. Within that statement,
// MergeKernels() then joins whatever still fits.
//
//   Before:  one kernel that computes 256 results of f64, which takes 512 registers and spills
//   After:   eight kernels that compute 32 results each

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

// Returns the highest register pressure at which a thread does not spill, in a work group of
// `threads` threads.
int RegisterBudget(const compiler::Machine& machine, int threads);

// Returns how many work groups of `threads` threads a multiprocessor should hold at once, if each
// thread runs `code`. That tells the vendor's compiler how many registers to use. Left to itself,
// it takes too few to have a small kernel's loads in flight together, and so many for a large one
// that no other warps can fill its waits.
int ResidentGroups(const compiler::Kernel& code, const compiler::Machine& machine, int threads,
                   bool is_arithmetic_bound);

// Compiles with as much fusion as keeps the register pressure of each kernel within `budget`. A
// statement for which no amount of fusion does gets the amount that comes closest. `trace` sees
// only the passes of the attempt that is returned.
absl::StatusOr<compiler::CompiledProgram> CompileWithinRegisterBudget(
    int budget, const ir::Program& program, const v1::Variant& variant,
    const compiler::Machine& machine, compiler::Trace trace);

}  // namespace stencild::backends::gpu

#endif  // STENCILD_BACKENDS_GPU_REGISTERS_H_

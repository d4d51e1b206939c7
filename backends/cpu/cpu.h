// The CPU backend. It compiles a program to a shared object, with LLVM and LLD in this process.
//
//   program -> kernels in the loop IR     compiler/compile.h
//           -> LLVM IR with vectors       kernel_emitter.h
//           -> object files               module.h, with several modules in parallel
//           -> one shared object          linker.h
//
// The shared object exports one function for each kernel. base/abi/cpu.h has their signature.

#ifndef STENCILD_BACKENDS_CPU_CPU_H_
#define STENCILD_BACKENDS_CPU_CPU_H_

#include "backends/backend.h"
#include "backends/cpu/llvm/target.h"

namespace stencild::backends::cpu {

Backend CpuBackend();

// Does what the backend's `compile` does, for a target that need not be one of kTargets.
absl::Status CompileFor(const Target& target, const ir::Program& program, v1::Artifact& artifact,
                        compiler::Trace trace);

}  // namespace stencild::backends::cpu

#endif  // STENCILD_BACKENDS_CPU_CPU_H_

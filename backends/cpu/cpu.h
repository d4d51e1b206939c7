#ifndef STENCILD_BACKENDS_CPU_CPU_H_
#define STENCILD_BACKENDS_CPU_CPU_H_

#include "backends/backend.h"
#include "backends/cpu/target.h"

namespace stencild::backends::cpu {

// Compiles the loop IR to a shared object, with LLVM and LLD in this process.
Backend CpuBackend();

// The backend's `compile`, for a target that need not be one of kTargets.
absl::Status CompileFor(const Target& target, const ir::Program& program, v1::Artifact& artifact,
                        compiler::Trace trace);

}  // namespace stencild::backends::cpu

#endif  // STENCILD_BACKENDS_CPU_CPU_H_

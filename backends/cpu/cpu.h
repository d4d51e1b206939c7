#ifndef STENCILD_BACKENDS_CPU_CPU_H_
#define STENCILD_BACKENDS_CPU_CPU_H_

#include "backends/backend.h"

namespace stencild::backends::cpu {

// Compiles the loop IR to a shared object, with LLVM and LLD in this process.
Backend CpuBackend();

}  // namespace stencild::backends::cpu

#endif  // STENCILD_BACKENDS_CPU_CPU_H_

// Starts the function of a kernel, which is a KernelFunction of base/abi/cpu.h.

#ifndef STENCILD_BACKENDS_CPU_LOOPS_KERNEL_ARGUMENTS_H_
#define STENCILD_BACKENDS_CPU_LOOPS_KERNEL_ARGUMENTS_H_

#include <vector>

#include "backends/cpu/llvm/module.h"
#include "backends/cpu/memory/memory.h"
#include "compiler/loops/loops.h"

namespace stencild::backends::cpu {

struct KernelArguments {
  KernelArguments(Module& module, const compiler::Kernel& kernel);

  LLVMValueRef buffers;
  LLVMValueRef geometry;
  LLVMValueRef formulas;
  // The range of each parallel loop, and then that of the sweep.
  std::vector<Range> ranges;
};

}  // namespace stencild::backends::cpu

#endif  // STENCILD_BACKENDS_CPU_LOOPS_KERNEL_ARGUMENTS_H_

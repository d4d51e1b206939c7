// Decides which outputs may be written with streaming stores, which write whole cache lines
// straight to memory. An ordinary store first reads the line that it changes, so streaming saves
// half of an output's traffic. But it leaves nothing in the cache, so the runtime advises it only
// in calls that are too large to stay there.

#ifndef STENCILD_BACKENDS_CPU_MEMORY_STREAMABLE_H_
#define STENCILD_BACKENDS_CPU_MEMORY_STREAMABLE_H_

#include <vector>

#include "backends/cpu/llvm/module.h"
#include "base/abi/cpu.h"
#include "compiler/loops/loops.h"

namespace stencild::backends::cpu {

// Returns the stores to outputs that no kernel reads. There are none unless the kernel is light,
// and the target an x86.
std::vector<const compiler::Store*> StreamableStores(const Module& module,
                                                     const compiler::Kernel& kernel,
                                                     const v1::Plan& plan);

// Whether the vector loop runs along a row of columns, and not along one column.
bool TilesCutTheVectorLoop(const compiler::Kernel& kernel, const v1::Plan& plan);

// Emits the test whether the runtime has given `advice`. `formulas` is the
// KernelFunction's argument of that name.
LLVMValueRef IsAdvised(Module& module, const v1::Plan& plan, LLVMValueRef formulas,
                       StreamingAdvice advice);

}  // namespace stencild::backends::cpu

#endif  // STENCILD_BACKENDS_CPU_MEMORY_STREAMABLE_H_

#include "backends/cpu/loops/kernel_arguments.h"

namespace stencild::backends::cpu {

KernelArguments::KernelArguments(Module& module, const compiler::Kernel& kernel) {
  enum Argument { kBuffers, kGeometry, kFormulas, kRanges, kArity };
  LLVMValueRef function = module.BeginFunction(kernel.symbol, kArity);
  buffers = LLVMGetParam(function, kBuffers);
  geometry = LLVMGetParam(function, kGeometry);
  formulas = LLVMGetParam(function, kFormulas);
  const auto bound = [&](int index) {
    return module.LoadInvariant(module.Type(ScalarType::kI64), LLVMGetParam(function, kRanges),
                                index);
  };
  for (int i = 0; i < kernel.depth(); ++i) ranges.push_back({bound(2 * i), bound(2 * i + 1)});
}

}  // namespace stencild::backends::cpu

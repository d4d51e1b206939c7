// Writes outputs with streaming stores (streamable.h) where the levels are contiguous.
//
// A column seldom starts a cache line, and may end with levels that must stay as they are. So it is
// computed into scratch memory, and then copied. The lines that it covers whole are streamed, and
// those at its ends get ordinary masked stores.
//
//   Before:  for i: for k by 8:  out[i, k:k+8] = ...
//   After:   for i: for k by 8:  scratch[k:k+8] = ...
//                   copy scratch to out[i, :]

#ifndef STENCILD_BACKENDS_CPU_MEMORY_STREAMED_COLUMNS_H_
#define STENCILD_BACKENDS_CPU_MEMORY_STREAMED_COLUMNS_H_

#include <vector>

#include "backends/cpu/llvm/control_flow.h"
#include "backends/cpu/memory/memory.h"

namespace stencild::backends::cpu {

class StreamedColumns : ControlFlow {
 public:
  // `range` is the vector loop's, and `formulas` is the KernelFunction's argument of that name.
  StreamedColumns(Module& module, const compiler::Kernel& kernel, const v1::Plan& plan,
                  Memory& memory, Range range, LLVMValueRef formulas);

  // Call these around the vector loop of each column. `ahead` has the values of the column to
  // prefetch.
  void BeginColumn(const Emitted& now, const Emitted& ahead);
  void EndColumn();
  // Call this at the kernel's end. It lets other threads see the stores.
  void Finish();

 private:
  struct Output {
    const compiler::Store* store;
    ScalarType type;
    // The first level's place in scratch memory, and in the current column.
    LLVMValueRef scratch;
    LLVMValueRef column = nullptr;
  };

  Module& module_;
  Memory& memory_;
  const Range range_;
  std::vector<Output> outputs_;
  LLVMValueRef streams_ = nullptr;
};

}  // namespace stencild::backends::cpu

#endif  // STENCILD_BACKENDS_CPU_MEMORY_STREAMED_COLUMNS_H_

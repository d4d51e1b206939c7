// Emits streaming stores (streamable.h) along the aligned rows of a grid.
//
// A processor makes a load wait for an unfinished store with the same place in a page, and
// streaming stores are slow to finish. Large arrays often begin at the same place, so a kernel that
// reads `a[i - 1]` would wait for memory in every iteration. Each vector is therefore held back
// until the next one is ready. A row whose loads would still clash with its stores is not streamed.

#ifndef STENCILD_BACKENDS_CPU_MEMORY_STREAMING_H_
#define STENCILD_BACKENDS_CPU_MEMORY_STREAMING_H_

#include <map>

#include "absl/types/span.h"
#include "backends/cpu/llvm/module.h"
#include "compiler/loops/loops.h"

namespace stencild::backends::cpu {

class Streaming {
 public:
  // `formulas` is the KernelFunction's argument of that name.
  Streaming(Module& module, const compiler::Kernel& kernel, const v1::Plan& plan, int lanes,
            LLVMValueRef formulas);

  // Returns whether the kernel may stream the buffer. It must be a light kernel on a grid, for x86,
  // and the buffer an output that no kernel reads, with vectors that fill whole lines.
  bool Suits(compiler::BufferId id) const { return held_.contains(id); }
  // Decides whether the current row is streamed, from addresses that one iteration would access.
  void TestRow(LLVMValueRef store, absl::Span<const LLVMValueRef> loads, int vector_bytes);
  // Emits the test whether a vector at `address` is streamed, by the latest decision.
  LLVMValueRef AppliesAt(LLVMValueRef address);
  // Stores the vector `value`, with a streaming store where that applies.
  void Store(compiler::BufferId id, LLVMValueRef value, LLVMValueRef address);
  // Call this at the kernel's end. It writes what is held back, and lets other threads see it all.
  void Finish();

 private:
  // The variables of the vector that is held back.
  struct Held {
    ScalarType type;
    LLVMValueRef value;
    LLVMValueRef address;
  };

  LLVMValueRef BitsOf(LLVMValueRef address);
  void Write(const Held& held);

  Module& module_;
  std::map<compiler::BufferId, Held> held_;
  LLVMValueRef is_allowed_ = nullptr;
  // A variable. An address is streamed if it has none of these bits.
  LLVMValueRef forbidden_bits_ = nullptr;
};

}  // namespace stencild::backends::cpu

#endif  // STENCILD_BACKENDS_CPU_MEMORY_STREAMING_H_

// Emits streaming stores, which write whole cache lines straight to memory. An ordinary store first
// reads the line that it changes, so streaming saves half of an output's traffic. But it leaves
// nothing in the cache, and so the runtime allows it only in calls that are too large to stay
// there.
//
// Each vector is held back until the next one is ready. A processor makes a load wait for an
// earlier store with the same place in a page, and large arrays usually begin at the same place. So
// `out[i] = a[i - 1]` would otherwise wait for memory in every iteration.

#ifndef STENCILD_BACKENDS_CPU_STREAMING_H_
#define STENCILD_BACKENDS_CPU_STREAMING_H_

#include <map>

#include "backends/cpu/module.h"
#include "compiler/loops/loops.h"

namespace stencild::backends::cpu {

class Streaming {
 public:
  // `formulas` is the KernelFunction's argument of that name.
  Streaming(Module& module, const compiler::Kernel& kernel, const v1::Plan& plan, int lanes,
            LLVMValueRef formulas);

  // Returns whether the kernel may stream the buffer. It must be a light kernel for x86, and the
  // buffer an output that no kernel reads, with vectors that fill whole lines.
  bool Suits(compiler::BufferId id) const { return held_.contains(id); }
  // Emits the test whether a vector at `address` is streamed in this call.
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

  void Write(const Held& held);

  Module& module_;
  std::map<compiler::BufferId, Held> held_;
  LLVMValueRef is_allowed_ = nullptr;
  // An address is streamed if it has none of these bits.
  LLVMValueRef forbidden_bits_ = nullptr;
};

}  // namespace stencild::backends::cpu

#endif  // STENCILD_BACKENDS_CPU_STREAMING_H_

// Emits prefetches. A stream is a sequence of adjacent addresses that a loop walks through. A
// processor prefetches a few streams by itself, but a fused kernel has dozens, and the processor
// cannot guess where a neighbour table leads next.
//
//   Before:  for i: for k by 4:  ... a[table[i], k] ...
//   After:   for i: for k by 4:  prefetch a[table[i + 4], k]; ... a[table[i], k] ...

#ifndef STENCILD_BACKENDS_CPU_MEMORY_PREFETCH_H_
#define STENCILD_BACKENDS_CPU_MEMORY_PREFETCH_H_

#include <set>
#include <utility>
#include <vector>

#include "absl/types/span.h"
#include "backends/cpu/llvm/module.h"
#include "backends/cpu/memory/memory.h"
#include "compiler/loops/loops.h"

namespace stencild::backends::cpu {

// How far ahead a stream is prefetched, in iterations of the loop that encloses the innermost one.
inline int ColumnsAhead(const Tuning& tuning) { return tuning.prefetch > 0 ? tuning.prefetch : 4; }

// Emits the prefetches for one block of a kernel's innermost loop.
class Prefetcher {
 public:
  // `now` has the current values of the outer loops, and `ahead` has their values ColumnsAhead()
  // iterations later.
  Prefetcher(Module& module, Memory& memory, const compiler::Kernel& kernel, const v1::Plan& plan,
             const Emitted& now, const Emitted& ahead)
      : module_(module), memory_(memory), kernel_(kernel), plan_(plan), now_(now), ahead_(ahead) {}

  // Prefetches the stream of one access, unless it needs no prefetch or an earlier access has the
  // same stream.
  void Add(compiler::BufferId id, absl::Span<const compiler::Value> coordinates);

 private:
  LLVMValueRef Ahead(compiler::BufferId id, absl::Span<const compiler::Value> stream,
                     int element_bytes);
  LLVMValueRef Advance(LLVMValueRef address, LLVMValueRef bytes);
  void Emit(LLVMValueRef address, int bytes);

  Module& module_;
  Memory& memory_;
  const compiler::Kernel& kernel_;
  const v1::Plan& plan_;
  const Emitted& now_;
  const Emitted& ahead_;
  std::set<std::pair<compiler::BufferId, std::vector<compiler::Value>>> streams_;
};

}  // namespace stencild::backends::cpu

#endif  // STENCILD_BACKENDS_CPU_MEMORY_PREFETCH_H_

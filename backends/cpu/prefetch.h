// Asks for memory before a kernel needs it. A processor does so by itself for a few streams, but a
// fused kernel has dozens, and it cannot guess a table's next entries.

#ifndef STENCILD_BACKENDS_CPU_PREFETCH_H_
#define STENCILD_BACKENDS_CPU_PREFETCH_H_

#include <set>
#include <utility>
#include <vector>

#include "absl/types/span.h"
#include "backends/cpu/memory.h"
#include "backends/cpu/module.h"
#include "compiler/loops/loops.h"

namespace stencild::backends::cpu {

// How many turns of the loop around the innermost one its streams are asked for in advance.
inline constexpr int kColumnsAhead = 2;

// For one block of a kernel's innermost loop.
class Prefetcher {
 public:
  // `now` has the values of the outer loops, and `ahead` has those of kColumnsAhead turns later.
  Prefetcher(Module& module, Memory& memory, const compiler::Kernel& kernel, const v1::Plan& plan,
             const Emitted& now, const Emitted& ahead)
      : module_(module), memory_(memory), kernel_(kernel), plan_(plan), now_(now), ahead_(ahead) {}

  // Does nothing if the access needs no help, or if an earlier one has the same stream.
  void Add(compiler::BufferId id, absl::Span<const compiler::Value> coordinates);

 private:
  void Emit(LLVMValueRef address, int bytes_ahead, int element_bytes);

  Module& module_;
  Memory& memory_;
  const compiler::Kernel& kernel_;
  const v1::Plan& plan_;
  const Emitted& now_;
  const Emitted& ahead_;
  std::set<std::pair<compiler::BufferId, std::vector<compiler::Value>>> streams_;
};

}  // namespace stencild::backends::cpu

#endif  // STENCILD_BACKENDS_CPU_PREFETCH_H_

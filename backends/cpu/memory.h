// A kernel's loads and stores.
//
// A buffer that is contiguous along the vector loop gets whole-vector accesses, and any other is
// accessed lane by lane. Every other coordinate of a load is clamped to the buffer, so no table,
// offset or bound can lead outside it.

#ifndef STENCILD_BACKENDS_CPU_MEMORY_H_
#define STENCILD_BACKENDS_CPU_MEMORY_H_

#include <map>
#include <optional>
#include <vector>

#include "absl/types/span.h"
#include "backends/cpu/module.h"
#include "compiler/loops.h"

namespace stencild::backends::cpu {

// Where the vector loop is.
struct Lanes {
  int count = 1;
  // The coordinate of the first lane.
  LLVMValueRef first = nullptr;
  // The lanes that lie in the kernel's range. Null in the interior, where all of them do and every
  // whole-vector load lies within its buffer.
  LLVMValueRef active = nullptr;
};

// What a kernel's code has computed so far.
struct Emitted {
  // By instruction.
  std::vector<LLVMValueRef> values;
  // By instruction: how many loops lie around it.
  std::vector<int> depths;
  Lanes lanes;
};

class Memory {
 public:
  // Emits the loads of the pointers and extents, from the arguments of those names.
  Memory(Module& module, const compiler::Kernel& kernel, const v1::Plan& plan, LLVMValueRef buffers,
         LLVMValueRef geometry);

  // Narrows [start, stop) along the vector loop to where no whole-vector load leaves its buffer.
  void NarrowToInterior(LLVMValueRef& start, LLVMValueRef& stop);

  LLVMValueRef Load(const compiler::Instruction& load, const Emitted& emitted);
  void Store(const compiler::Store& store, const Emitted& emitted);

  // Of the element that `lane` accesses. That of a run is never clamped.
  LLVMValueRef Address(compiler::BufferId id, absl::Span<const compiler::Value> coordinates,
                       const Emitted& emitted, int lane = 0, bool clamp = true);

 private:
  struct Axis {
    LLVMValueRef start;
    LLVMValueRef size;
    LLVMValueRef last;
    LLVMValueRef stride;
  };
  struct Buffer {
    ScalarType type;
    LLVMValueRef data;
    std::vector<Axis> axes;
  };
  // An access to adjacent elements: along `axis`, `offset` from the vector loop's coordinate.
  struct Run {
    int axis;
    int64_t offset;
  };

  std::optional<Run> RunOf(compiler::BufferId id,
                           absl::Span<const compiler::Value> coordinates) const;
  bool IsScattered(compiler::BufferId id, absl::Span<const compiler::Value> coordinates) const;
  LLVMValueRef InLane(compiler::Value coordinate, const Emitted& emitted, int lane);
  LLVMValueRef Advance(const Buffer& buffer, LLVMValueRef address, LLVMValueRef elements);

  Module& module_;
  const compiler::Kernel& kernel_;
  const v1::Plan& plan_;
  std::map<compiler::BufferId, Buffer> buffers_;
  // By instruction: whether it changes along the vector loop.
  std::vector<bool> varies_;
};

}  // namespace stencild::backends::cpu

#endif  // STENCILD_BACKENDS_CPU_MEMORY_H_

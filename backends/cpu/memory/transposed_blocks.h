// Speeds up a sweep over contiguous levels. Its lanes are columns, so it would otherwise load and
// store each lane separately. It runs in blocks of levels instead, which are transposed in
// registers on their way to and from scratch memory.
//
//   Before:  for k:  carry = f(carry, a[i:i+8, k]);  out[i:i+8, k] = carry
//   After:   for block:  in[:, :] = transpose(a[i:i+8, block])
//                        for k in block:  carry = f(carry, in[k, :]);  result[k, :] = carry
//                        out[i:i+8, block] = transpose(result)

#ifndef STENCILD_BACKENDS_CPU_MEMORY_TRANSPOSED_BLOCKS_H_
#define STENCILD_BACKENDS_CPU_MEMORY_TRANSPOSED_BLOCKS_H_

#include <vector>

#include "backends/cpu/llvm/control_flow.h"
#include "backends/cpu/memory/memory.h"

namespace stencild::backends::cpu {

class TransposedBlocks : ControlFlow {
 public:
  TransposedBlocks(Module& module, const compiler::Kernel& kernel, const v1::Plan& plan,
                   Memory& memory, int lanes);

  // The most levels that a block may have, or zero if no access gains from blocks.
  int levels() const { return levels_; }

  // Call these around the levels of each block.
  void Begin(Range block, const Emitted& emitted);
  void End(Range block, const Emitted& emitted);

 private:
  struct Access {
    compiler::BufferId buffer;
    absl::Span<const compiler::Value> coordinates;
    bool is_store;
    // The buffer's contiguous axis, and how far along it the access is from the sweep's level.
    int axis;
    int64_t offset;
    LLVMValueRef scratch = nullptr;
  };

  LLVMValueRef Origin(const Access& access, Range block);
  void Transpose(const Access& access, Range block, const Emitted& emitted);

  Module& module_;
  Memory& memory_;
  const int lanes_;
  std::vector<Access> accesses_;
  int levels_ = 0;
  // An array with the address of each lane's column, and a place for the stores of inactive lanes.
  LLVMValueRef columns_ = nullptr;
  LLVMValueRef unread_ = nullptr;
};

}  // namespace stencild::backends::cpu

#endif  // STENCILD_BACKENDS_CPU_MEMORY_TRANSPOSED_BLOCKS_H_

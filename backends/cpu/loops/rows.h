// Decides whether a scan or a fold takes a whole row of columns to the next level, and not one
// vector.
//
//   Before:  for i by 8:  for k:  carry = f(carry, a[k, i:i+8])
//   After:   for row by 256:  for k:  for i in row by 8:  carries[i] = f(carries[i], a[k, i:i+8])
//
// With the columns contiguous, memory is then read in long runs. The vectors of a row do not depend
// on each other, so the processor also overlaps them, instead of waiting for a carry.

#ifndef STENCILD_BACKENDS_CPU_LOOPS_ROWS_H_
#define STENCILD_BACKENDS_CPU_LOOPS_ROWS_H_

#include <map>
#include <optional>

#include "absl/types/span.h"
#include "backends/cpu/llvm/module.h"
#include "compiler/loops/loops.h"

namespace stencild::backends::cpu {

// Returns how many vectors of `lanes` columns make a row, if the kernel should sweep by rows. The
// choice changes no result.
std::optional<int> VectorsInARow(const compiler::Kernel& kernel, const v1::Plan& plan, int lanes);

// Emits the arrays that hold a row's carries from one level to the next.
class RowOfCarries {
 public:
  // The row begins at the column `start`.
  RowOfCarries(Module& module, LLVMValueRef start, int vectors, int lanes)
      : module_(module), start_(start), vectors_(vectors), lanes_(lanes) {}

  // These copy the variables `carries`, which may be null, to and from the place of the vector that
  // begins at the column `first`.
  void Save(absl::Span<const LLVMValueRef> carries, LLVMValueRef first);
  void Restore(absl::Span<const LLVMValueRef> carries, LLVMValueRef first);

 private:
  LLVMValueRef Place(size_t carry, LLVMTypeRef type, LLVMValueRef first);

  Module& module_;
  LLVMValueRef start_;
  const int vectors_;
  const int lanes_;
  std::map<size_t, LLVMValueRef> arrays_;
};

}  // namespace stencild::backends::cpu

#endif  // STENCILD_BACKENDS_CPU_LOOPS_ROWS_H_

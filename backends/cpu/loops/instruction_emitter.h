// Emits a kernel's instructions and stores into the loops that kernel_emitter.cc builds. Each
// instruction is hoisted to the outermost loop in which its operands are known, and is a vector
// only if it differs from lane to lane.
//
//   Before:  for i, k: out[i, k] = (2 * w[i]) * a[i, k]
//   After:   for i:  t = 2 * w[i]
//              for k by 4:  out[i, k:k+4] = splat(t) * a[i, k:k+4]

#ifndef STENCILD_BACKENDS_CPU_LOOPS_INSTRUCTION_EMITTER_H_
#define STENCILD_BACKENDS_CPU_LOOPS_INSTRUCTION_EMITTER_H_

#include <map>
#include <set>
#include <vector>

#include "absl/types/span.h"
#include "backends/cpu/llvm/control_flow.h"
#include "backends/cpu/llvm/module.h"
#include "backends/cpu/memory/memory.h"
#include "compiler/loops/loops.h"

namespace stencild::backends::cpu {

class InstructionEmitter : ControlFlow {
 public:
  // `formulas` is the KernelFunction's argument of that name.
  InstructionEmitter(const compiler::Kernel& kernel, const v1::Plan& plan, Module& module,
                     Memory& memory, LLVMValueRef formulas);

  const Emitted& emitted() const { return emitted_; }
  const Emitted& ahead() const { return ahead_; }
  void set_lanes(const Lanes& lanes) { ahead_.lanes = emitted_.lanes = lanes; }
  // Declares that these conditions of the innermost loop hold in no lane.
  void set_unmet(const std::set<compiler::Value>& conditions) { unmet_ = conditions; }
  // Calls `emit` with these conditions of outer loops replaced by true.
  void Assuming(const std::set<compiler::Value>& conditions, absl::FunctionRef<void()> emit);

  // Emits the instructions that have `depth` loops around them. `coordinate` is the index of the
  // innermost of those loops.
  void EmitAt(int depth, LLVMValueRef coordinate);
  // Emits the values that locate the column to prefetch. Call it before EmitAt(), in the loop that
  // encloses the vector loop.
  void LookAhead(int depth, LLVMValueRef coordinate);

  // Call the first of these before a sweep, and the second at the end of each of its levels.
  void StartCarries(const compiler::Sweep& sweep);
  void UpdateCarries(const compiler::Sweep& sweep);
  // The variable of each carry since StartCarries(), or null for one that is not used.
  const std::vector<LLVMValueRef>& carries() const { return carries_; }

  void EmitStores();

 private:
  void EmitBlock(compiler::Value value, compiler::Value end,
                 absl::Span<const compiler::Branch>& branches);
  void EmitPrefetches(compiler::Value value, compiler::Value end,
                      absl::Span<const compiler::Branch> branches);
  void EmitGuardedStore(const compiler::Store& store);
  void EmitWhile(compiler::Value loop);
  LLVMValueRef CountTripOfNest();
  void ReportEndless(const compiler::Instruction& loop);
  LLVMValueRef GivesUp(const compiler::Instruction& loop, LLVMValueRef trips);
  LLVMValueRef EmitInstruction(compiler::Value value);
  LLVMValueRef FromBits(LLVMValueRef bits, ScalarType type);
  LLVMValueRef InEveryLane(compiler::Value value);
  std::vector<LLVMValueRef> Operands(absl::Span<const compiler::Value> values);

  const compiler::Kernel& kernel_;
  const v1::Plan& plan_;
  const std::vector<compiler::Value> last_uses_;
  const std::vector<compiler::Value> whiles_;
  Module& module_;
  LLVMBuilderRef builder_;
  Memory& memory_;
  LLVMValueRef formulas_;
  Emitted emitted_;
  // The values that `emitted_` will have ColumnsAhead() iterations later in the loop that encloses
  // the vector loop.
  Emitted ahead_;
  std::set<compiler::Value> unmet_;
  // The variable of each carry that is used.
  std::vector<LLVMValueRef> carries_;
  // The variable of each state of a `while`.
  std::map<compiler::Value, LLVMValueRef> states_;
  // Within loops that nest, the outermost one, and the variable with each lane's trips in all.
  struct {
    const compiler::Instruction* outermost = nullptr;
    LLVMValueRef trips = nullptr;
  } nest_;
  // Within a `while`, the lanes that are making the current trip.
  LLVMValueRef running_ = nullptr;
};

}  // namespace stencild::backends::cpu

#endif  // STENCILD_BACKENDS_CPU_LOOPS_INSTRUCTION_EMITTER_H_

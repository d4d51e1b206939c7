#ifndef STENCILD_BACKENDS_CPU_INSTRUCTION_EMITTER_H_
#define STENCILD_BACKENDS_CPU_INSTRUCTION_EMITTER_H_

#include <vector>

#include "absl/types/span.h"
#include "backends/cpu/control_flow.h"
#include "backends/cpu/memory.h"
#include "backends/cpu/module.h"
#include "compiler/loops/loops.h"

namespace stencild::backends::cpu {

// Emits what a kernel does at a point, into the loops that its caller builds.
class InstructionEmitter : ControlFlow {
 public:
  // `formulas` is the KernelFunction's argument of that name.
  InstructionEmitter(const compiler::Kernel& kernel, const v1::Plan& plan, Module& module,
                     Memory& memory, LLVMValueRef formulas);

  const Emitted& emitted() const { return emitted_; }
  void set_lanes(const Lanes& lanes) { ahead_.lanes = emitted_.lanes = lanes; }

  // The instructions that have `depth` loops around them, the last of which is at `coordinate`.
  void EmitAt(int depth, LLVMValueRef coordinate);
  // Finds the columns to prefetch. It comes before EmitAt(), in the loop around the vector loop.
  void LookAhead(int depth, LLVMValueRef coordinate);

  // Before a sweep, and at the end of each of its steps.
  void StartCarries(const compiler::Sweep& sweep);
  void UpdateCarries(const compiler::Sweep& sweep);

  void EmitStores();

 private:
  void EmitBlock(compiler::Value value, compiler::Value end,
                 absl::Span<const compiler::Branch>& branches);
  void EmitPrefetches(compiler::Value value, compiler::Value end,
                      absl::Span<const compiler::Branch> branches);
  LLVMValueRef EmitInstruction(compiler::Value value);
  LLVMValueRef FromBits(LLVMValueRef bits, ScalarType type);
  LLVMValueRef InEveryLane(compiler::Value value);
  std::vector<LLVMValueRef> Operands(absl::Span<const compiler::Value> values);

  const compiler::Kernel& kernel_;
  const v1::Plan& plan_;
  const std::vector<compiler::Value> last_uses_;
  Module& module_;
  LLVMBuilderRef builder_;
  Memory& memory_;
  LLVMValueRef formulas_;
  Emitted emitted_;
  // As it will be kColumnsAhead turns later, in the loop around the vector loop.
  Emitted ahead_;
  // The variable of each carry that is used.
  std::vector<LLVMValueRef> carries_;
};

}  // namespace stencild::backends::cpu

#endif  // STENCILD_BACKENDS_CPU_INSTRUCTION_EMITTER_H_

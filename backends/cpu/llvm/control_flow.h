// Emits variables, branches and loops into the function that a Module is building.

#ifndef STENCILD_BACKENDS_CPU_LLVM_CONTROL_FLOW_H_
#define STENCILD_BACKENDS_CPU_LLVM_CONTROL_FLOW_H_

#include <cstdint>
#include <utility>

#include "absl/functional/function_ref.h"
#include "backends/cpu/llvm/module.h"

namespace stencild::backends::cpu {

class ControlFlow {
 public:
  explicit ControlFlow(Module& module) : module_(module), builder_(module.builder()) {}

  LLVMValueRef Less(LLVMValueRef a, LLVMValueRef b) {
    return LLVMBuildICmp(builder_, LLVMIntSLT, a, b, "");
  }
  LLVMValueRef Plus(LLVMValueRef a, int64_t n) {
    return LLVMBuildNSWAdd(builder_, a, module_.Index(n), "");
  }

  LLVMValueRef Add(LLVMValueRef a, LLVMValueRef b) { return LLVMBuildAdd(builder_, a, b, ""); }
  LLVMValueRef Subtract(LLVMValueRef a, LLVMValueRef b) { return LLVMBuildSub(builder_, a, b, ""); }
  LLVMValueRef Min(LLVMValueRef a, LLVMValueRef b) {
    return module_.CallIntrinsic("llvm.smin", {LLVMTypeOf(a)}, {a, b});
  }
  LLVMValueRef Max(LLVMValueRef a, LLVMValueRef b) {
    return module_.CallIntrinsic("llvm.smax", {LLVMTypeOf(a)}, {a, b});
  }
  LLVMValueRef Equal(LLVMValueRef a, LLVMValueRef b) {
    return LLVMBuildICmp(builder_, LLVMIntEQ, a, b, "");
  }
  LLVMValueRef And(LLVMValueRef a, LLVMValueRef b) { return LLVMBuildAnd(builder_, a, b, ""); }
  LLVMValueRef Or(LLVMValueRef a, LLVMValueRef b) { return LLVMBuildOr(builder_, a, b, ""); }
  LLVMValueRef Select(LLVMValueRef condition, LLVMValueRef a, LLVMValueRef b) {
    return LLVMBuildSelect(builder_, condition, a, b, "");
  }

  // Whether `condition` holds in some lane.
  LLVMValueRef Any(LLVMValueRef condition) {
    if (Module::LanesOf(condition) == 1) return condition;
    return module_.CallIntrinsic("llvm.vector.reduce.or", {LLVMTypeOf(condition)}, {condition});
  }

  LLVMValueRef NewVariable(LLVMValueRef initial) {
    LLVMValueRef variable = module_.NewVariable(LLVMTypeOf(initial));
    Set(variable, initial);
    return variable;
  }
  LLVMValueRef Get(LLVMValueRef variable) {
    return LLVMBuildLoad2(builder_, LLVMGetAllocatedType(variable), variable, "");
  }
  void Set(LLVMValueRef variable, LLVMValueRef value) { LLVMBuildStore(builder_, value, variable); }

  // The two blocks from which control reaches the end of an If().
  struct Paths {
    LLVMBasicBlockRef taken;
    LLVMBasicBlockRef skipped;
  };

  Paths If(LLVMValueRef condition, absl::FunctionRef<void()> body) {
    LLVMBasicBlockRef before = LLVMGetInsertBlock(builder_);
    LLVMBasicBlockRef then = module_.NewBlock();
    LLVMBasicBlockRef after = module_.NewBlock();
    LLVMBuildCondBr(builder_, condition, then, after);
    module_.MoveTo(then);
    body();
    const Paths paths{LLVMGetInsertBlock(builder_), before};
    LLVMBuildBr(builder_, after);
    module_.MoveTo(after);
    return paths;
  }

  // The code of `likely` is laid out, and given registers, as if it nearly always ran.
  void IfElse(LLVMValueRef condition, absl::FunctionRef<void()> likely,
              absl::FunctionRef<void()> otherwise) {
    LLVMBasicBlockRef then = module_.NewBlock();
    LLVMBasicBlockRef other = module_.NewBlock();
    LLVMBasicBlockRef after = module_.NewBlock();
    LLVMValueRef expected = module_.CallIntrinsic("llvm.expect", {LLVMTypeOf(condition)},
                                                  {condition, module_.Constant(true)});
    LLVMBuildCondBr(builder_, expected, then, other);
    for (const auto& [block, body] : {std::pair(then, likely), std::pair(other, otherwise)}) {
      module_.MoveTo(block);
      body();
      LLVMBuildBr(builder_, after);
    }
    module_.MoveTo(after);
  }

  // Like If(), but `body` is laid out as if it hardly ever ran.
  void IfRarely(LLVMValueRef condition, absl::FunctionRef<void()> body) {
    IfElse(LLVMBuildNot(builder_, condition, ""), [] {}, body);
  }

  // Emits a phi that chooses between two values by the path that an If() took. Requires: nothing
  // but other merges has been emitted since that If().
  LLVMValueRef Merge(Paths paths, LLVMValueRef if_taken, LLVMValueRef if_skipped) {
    LLVMValueRef merged = LLVMBuildPhi(builder_, LLVMTypeOf(if_taken), "");
    LLVMAddIncoming(merged, &if_taken, &paths.taken, 1);
    LLVMAddIncoming(merged, &if_skipped, &paths.skipped, 1);
    return merged;
  }

  // do { body(counter); counter += increment; } while (counter < stop);
  void Repeat(LLVMValueRef counter, int increment, LLVMValueRef stop,
              absl::FunctionRef<void(LLVMValueRef)> body) {
    LLVMBasicBlockRef top = module_.NewBlock();
    LLVMBuildBr(builder_, top);
    module_.MoveTo(top);
    body(Get(counter));
    Set(counter, Plus(Get(counter), increment));
    LLVMBasicBlockRef after = module_.NewBlock();
    LLVMBuildCondBr(builder_, Less(Get(counter), stop), top, after);
    module_.MoveTo(after);
  }

  // for (i = start; i < stop; i += increment) body(i);
  void For(LLVMValueRef start, int increment, LLVMValueRef stop,
           absl::FunctionRef<void(LLVMValueRef)> body) {
    If(Less(start, stop), [&] { Repeat(NewVariable(start), increment, stop, body); });
  }

  // Repeats `body` until it leaves. It gets a function that emits "leave if this holds".
  void Loop(absl::FunctionRef<void(absl::FunctionRef<void(LLVMValueRef)>)> body) {
    LLVMBasicBlockRef top = module_.NewBlock();
    LLVMBasicBlockRef after = module_.NewBlock();
    LLVMBuildBr(builder_, top);
    module_.MoveTo(top);
    body([&](LLVMValueRef condition) {
      LLVMBasicBlockRef next = module_.NewBlock();
      LLVMBuildCondBr(builder_, condition, after, next);
      module_.MoveTo(next);
    });
    LLVMBuildBr(builder_, top);
    module_.MoveTo(after);
  }

 private:
  Module& module_;
  LLVMBuilderRef builder_;
};

}  // namespace stencild::backends::cpu

#endif  // STENCILD_BACKENDS_CPU_LLVM_CONTROL_FLOW_H_

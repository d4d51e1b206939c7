#include "backends/cpu/memory/wrap.h"

#include "backends/cpu/llvm/control_flow.h"

namespace stencild::backends::cpu {

// A division is slow, so it is made only for a coordinate that is more than one period away.
LLVMValueRef EmitWrap(Module& module, LLVMValueRef x, LLVMValueRef start, LLVMValueRef length) {
  LLVMBuilderRef builder = module.builder();
  ControlFlow flow(module);
  LLVMValueRef zero = LLVMConstNull(LLVMTypeOf(x));
  const auto from_below = [&](LLVMValueRef distance) {
    return flow.Select(flow.Less(distance, zero), flow.Add(distance, length), distance);
  };
  LLVMValueRef distance = flow.Subtract(x, start);
  LLVMValueRef nearby = flow.Select(flow.Less(distance, length), from_below(distance),
                                    flow.Subtract(distance, length));
  LLVMValueRef result = flow.NewVariable(nearby);
  LLVMValueRef is_far = flow.Any(LLVMBuildICmp(builder, LLVMIntUGE, nearby, length, ""));
  flow.IfRarely(
      is_far, [&] { flow.Set(result, from_below(LLVMBuildSRem(builder, distance, length, ""))); });
  return flow.Add(start, flow.Get(result));
}

}  // namespace stencild::backends::cpu

#include "backends/cpu/memory/streaming.h"

#include "backends/cpu/llvm/control_flow.h"
#include "backends/cpu/memory/streamable.h"
#include "base/abi/cpu.h"

namespace stencild::backends::cpu {
namespace {

// The test for clashes is made once for each row, which pays only for the long rows of a grid.
bool RunsAlongRowsOfAGrid(const compiler::Kernel& kernel, const v1::Plan& plan) {
  return kernel.depth() == 3 && TilesCutTheVectorLoop(kernel, plan);
}

}  // namespace

Streaming::Streaming(Module& module, const compiler::Kernel& kernel, const v1::Plan& plan,
                     int lanes, LLVMValueRef formulas)
    : module_(module) {
  if (!RunsAlongRowsOfAGrid(kernel, plan)) return;
  ControlFlow flow(module);
  for (const compiler::Store* store : StreamableStores(module, kernel, plan)) {
    const auto type = static_cast<ScalarType>(plan.buffers(store->buffer).type());
    if (lanes * SizeOf(type) < kCacheLine) continue;
    // The first vector that is held back is a dummy, with a place on the stack.
    LLVMTypeRef vector = module.MemoryType(type, lanes);
    LLVMValueRef unread = module.NewVariable(vector);
    LLVMSetAlignment(unread, kCacheLine);
    held_[store->buffer] = {type, flow.NewVariable(LLVMConstNull(vector)),
                            flow.NewVariable(unread)};
  }
  if (held_.empty()) return;
  is_allowed_ = IsAdvised(module, plan, formulas, kStreamRows);
  forbidden_bits_ = flow.NewVariable(module.Index(-1));
}

void Streaming::TestRow(LLVMValueRef store, absl::Span<const LLVMValueRef> loads,
                        int vector_bytes) {
  constexpr int kPage = 4096;
  // A load has been seen to wait for a store this many vectors before the one that is held back.
  constexpr int kUnfinishedVectors = 4;
  LLVMBuilderRef builder = module_.builder();
  ControlFlow flow(module_);
  LLVMValueRef streams = is_allowed_;
  for (LLVMValueRef load : loads) {
    LLVMValueRef behind = LLVMBuildSub(builder, BitsOf(store), BitsOf(load), "");
    behind =
        LLVMBuildAnd(builder, flow.Plus(behind, -vector_bytes - 1), module_.Index(kPage - 1), "");
    LLVMValueRef is_clear =
        flow.Less(module_.Index(int64_t{kUnfinishedVectors} * vector_bytes), behind);
    streams = LLVMBuildAnd(builder, streams, is_clear, "");
  }
  flow.Set(forbidden_bits_,
           LLVMBuildSelect(builder, streams, module_.Index(kCacheLine - 1), module_.Index(-1), ""));
}

LLVMValueRef Streaming::AppliesAt(LLVMValueRef address) {
  LLVMValueRef forbidden = ControlFlow(module_).Get(forbidden_bits_);
  return LLVMBuildICmp(module_.builder(), LLVMIntEQ,
                       LLVMBuildAnd(module_.builder(), BitsOf(address), forbidden, ""),
                       module_.Index(0), "");
}

LLVMValueRef Streaming::BitsOf(LLVMValueRef address) {
  return LLVMBuildPtrToInt(module_.builder(), address, module_.Type(ScalarType::kI64), "");
}

void Streaming::Store(compiler::BufferId id, LLVMValueRef value, LLVMValueRef address) {
  ControlFlow flow(module_);
  const Held& held = held_.at(id);
  flow.IfElse(
      LLVMBuildNot(module_.builder(), AppliesAt(address), ""),
      [&] {
        LLVMSetAlignment(LLVMBuildStore(module_.builder(), value, address), SizeOf(held.type));
      },
      [&] {
        Write(held);
        flow.Set(held.value, value);
        flow.Set(held.address, address);
      });
}

void Streaming::Finish() {
  if (held_.empty()) return;
  ControlFlow(module_).If(is_allowed_, [&] {
    for (const auto& [id, held] : held_) Write(held);
    module_.CallIntrinsic("llvm.x86.sse.sfence", {}, {});
  });
}

void Streaming::Write(const Held& held) {
  ControlFlow flow(module_);
  LLVMValueRef value = flow.Get(held.value);
  module_.StoreNontemporal(value, flow.Get(held.address));
}

}  // namespace stencild::backends::cpu

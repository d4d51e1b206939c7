#include "backends/cpu/memory/streaming.h"

#include <algorithm>
#include <set>

#include "backends/cpu/llvm/control_flow.h"
#include "base/abi/cpu.h"

namespace stencild::backends::cpu {
namespace {

// The test for clashes is made once for each row, which pays only for the long rows of a grid.
bool RunsAlongRowsOfAGrid(const compiler::Kernel& kernel, const v1::Plan& plan) {
  const auto cuts_the_vector_loop = [&](const v1::Plan::ColumnGroup& group) {
    return std::ranges::count(group.dimensions(), kernel.loops.back()) != 0;
  };
  return kernel.depth() == 3 && std::ranges::any_of(plan.column_groups(), cuts_the_vector_loop);
}

// A kernel with calls or with many values stores to its stack, and those stores would wait behind
// the slow streaming ones. Its time goes into arithmetic anyway.
bool IsLight(const compiler::Kernel& kernel) {
  constexpr size_t kMostInstructions = 150;
  return kernel.instructions.size() <= kMostInstructions &&
         std::ranges::none_of(kernel.instructions, &compiler::Instruction::IsMath);
}

std::set<ParameterId> LoadedParameters(const v1::Plan& plan) {
  std::set<ParameterId> loaded;
  for (const v1::Plan::Statement& statement : plan.statements()) {
    for (const v1::Plan::Kernel& kernel : statement.kernels()) {
      for (const auto* ids : {&kernel.pointwise_loads(), &kernel.other_loads()}) {
        for (const int id : *ids) {
          const v1::Plan::Buffer& buffer = plan.buffers(id);
          if (buffer.kind() != v1::Plan::Buffer::TEMPORARY) loaded.insert(buffer.parameter());
        }
      }
    }
  }
  return loaded;
}

// Holding a vector back changes the order of stores, which matters if two reach the same element.
bool WritesEachElementOnce(const compiler::Kernel& kernel, const v1::Plan& plan,
                           const v1::Plan::Buffer& result) {
  const auto writes_it = [&](const compiler::Store& store) {
    const v1::Plan::Buffer& buffer = plan.buffers(store.buffer);
    return buffer.kind() == v1::Plan::Buffer::RESULT && buffer.parameter() == result.parameter();
  };
  return result.kind() == v1::Plan::Buffer::RESULT && result.dimensions_size() == kernel.depth() &&
         std::ranges::count_if(kernel.stores, writes_it) == 1;
}

}  // namespace

Streaming::Streaming(Module& module, const compiler::Kernel& kernel, const v1::Plan& plan,
                     int lanes, LLVMValueRef formulas)
    : module_(module) {
  if (module.target().architecture != Architecture::kX86 || !IsLight(kernel) ||
      !RunsAlongRowsOfAGrid(kernel, plan))
    return;
  const std::set<ParameterId> loaded = LoadedParameters(plan);
  ControlFlow flow(module);
  for (const compiler::Store& store : kernel.stores) {
    const v1::Plan::Buffer& buffer = plan.buffers(store.buffer);
    const auto type = static_cast<ScalarType>(buffer.type());
    if (!WritesEachElementOnce(kernel, plan, buffer) || loaded.contains(buffer.parameter()) ||
        lanes * SizeOf(type) < kCacheLine) {
      continue;
    }
    // The first vector that is held back is a dummy, with a place on the stack.
    LLVMTypeRef vector = module.MemoryType(type, lanes);
    LLVMValueRef unread = module.NewVariable(vector);
    LLVMSetAlignment(unread, kCacheLine);
    held_[store.buffer] = {type, flow.NewVariable(LLVMConstNull(vector)), flow.NewVariable(unread)};
  }
  if (held_.empty()) return;
  LLVMValueRef flag =
      module.LoadInvariant(module.Type(ScalarType::kI64), formulas, plan.formulas_size());
  is_allowed_ = LLVMBuildICmp(module.builder(), LLVMIntNE, flag, module.Index(0), "");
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
  LLVMValueRef store = LLVMBuildStore(module_.builder(), value, flow.Get(held.address));
  LLVMSetAlignment(store, kCacheLine);
  module_.MarkNontemporal(store);
}

}  // namespace stencild::backends::cpu

#include "backends/cpu/streaming.h"

#include <algorithm>
#include <set>

#include "backends/cpu/control_flow.h"
#include "base/abi/cpu.h"
#include "base/values/arithmetic.h"

namespace stencild::backends::cpu {
namespace {

// Streaming stores are slow to finish, so they hurt a kernel whose own accesses must wait for them.
// Those are the stores to its stack, if it has calls or many values, and the loads of temporaries.
bool IsLight(const compiler::Kernel& kernel, const v1::Plan& plan) {
  constexpr size_t kMostInstructions = 150;
  const auto would_wait = [&](const compiler::Instruction& each) {
    if (each.kind == compiler::InstructionKind::kLoad) {
      return plan.buffers(each.id).kind() == v1::Plan::Buffer::TEMPORARY;
    }
    return each.Is(each.op) && IsTranscendental(each.op, each.type);
  };
  return kernel.instructions.size() <= kMostInstructions &&
         std::ranges::none_of(kernel.instructions, would_wait);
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
  if (module.target().architecture != Architecture::kX86 || !IsLight(kernel, plan)) return;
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
  forbidden_bits_ = LLVMBuildSelect(module.builder(), is_allowed_, module.Index(kCacheLine - 1),
                                    module.Index(-1), "");
}

LLVMValueRef Streaming::AppliesAt(LLVMValueRef address) {
  LLVMBuilderRef builder = module_.builder();
  LLVMValueRef bits = LLVMBuildPtrToInt(builder, address, LLVMTypeOf(forbidden_bits_), "");
  return LLVMBuildICmp(builder, LLVMIntEQ, LLVMBuildAnd(builder, bits, forbidden_bits_, ""),
                       module_.Index(0), "");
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

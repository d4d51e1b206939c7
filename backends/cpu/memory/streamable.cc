#include "backends/cpu/memory/streamable.h"

#include <algorithm>
#include <set>

#include "backends/cpu/llvm/control_flow.h"

namespace stencild::backends::cpu {
namespace {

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

// Streaming changes the order of stores, which matters if two reach the same element.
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

std::vector<const compiler::Store*> StreamableStores(const Module& module,
                                                     const compiler::Kernel& kernel,
                                                     const v1::Plan& plan) {
  if (module.target().architecture != Architecture::kX86 || module.tuning().streaming < 0 ||
      !IsLight(kernel))
    return {};
  const std::set<ParameterId> loaded = LoadedParameters(plan);
  std::vector<const compiler::Store*> stores;
  for (const compiler::Store& store : kernel.stores) {
    const v1::Plan::Buffer& buffer = plan.buffers(store.buffer);
    if (WritesEachElementOnce(kernel, plan, buffer) && !loaded.contains(buffer.parameter()))
      stores.push_back(&store);
  }
  return stores;
}

bool TilesCutTheVectorLoop(const compiler::Kernel& kernel, const v1::Plan& plan) {
  return std::ranges::any_of(plan.column_groups(), [&](const v1::Plan::ColumnGroup& group) {
    return std::ranges::count(group.dimensions(), kernel.loops.back()) != 0;
  });
}

LLVMValueRef IsAdvised(Module& module, const v1::Plan& plan, LLVMValueRef formulas,
                       StreamingAdvice advice) {
  LLVMValueRef bits =
      module.LoadInvariant(module.Type(ScalarType::kI64), formulas, plan.formulas_size());
  ControlFlow flow(module);
  return flow.Equal(flow.And(bits, module.Index(advice)), module.Index(advice));
}

}  // namespace stencild::backends::cpu

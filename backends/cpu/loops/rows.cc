#include "backends/cpu/loops/rows.h"

#include <algorithm>
#include <vector>

#include "backends/cpu/llvm/control_flow.h"

namespace stencild::backends::cpu {
namespace {

using compiler::Instruction;
using compiler::InstructionKind;

constexpr int kMostColumns = 256;
// A row's carries lie on the stack, and should stay in the first level of the cache.
constexpr int kMostCarriedBytes = 16 << 10;

}  // namespace

std::optional<int> VectorsInARow(const compiler::Kernel& kernel, const v1::Plan& plan, int lanes) {
  if (!kernel.sweep || kernel.sweep->block_levels != 0 || kernel.loops.empty()) return std::nullopt;
  const auto has_contiguous_levels = [&](compiler::BufferId id) {
    const v1::Plan::Buffer& buffer = plan.buffers(id);
    return buffer.dimensions_size() > 1 && buffer.has_contiguous() &&
           buffer.contiguous() == kernel.sweep->dimension;
  };
  const v1::Plan::Buffer& result = plan.buffers(kernel.stores[0].buffer);
  if (!result.has_contiguous() || result.contiguous() != kernel.loops.back()) return std::nullopt;

  const std::vector<int> depths = Depths(kernel);
  int carried_bytes = 0;
  for (compiler::Value value = 0; value < kernel.instructions.size(); ++value) {
    const Instruction& each = kernel.instructions[value];
    if (each.kind == InstructionKind::kLoad && has_contiguous_levels(each.id)) return std::nullopt;
    // What depends only on the column is computed again at each level of a row.
    if (depths[value] == kernel.depth() - 1 && each.IsMath()) return std::nullopt;
    if (each.kind == InstructionKind::kCarry) carried_bytes += SizeOf(each.type);
  }
  const int columns = kMostCarriedBytes / std::max(carried_bytes, 1);
  const int vectors = std::min(columns, kMostColumns) / lanes;
  return vectors > 1 ? std::optional(vectors) : std::nullopt;
}

void RowOfCarries::Save(absl::Span<const LLVMValueRef> carries, LLVMValueRef first) {
  for (size_t i = 0; i < carries.size(); ++i) {
    if (carries[i] == nullptr) continue;
    LLVMValueRef value = ControlFlow(module_).Get(carries[i]);
    LLVMBuildStore(module_.builder(), value, Place(i, LLVMTypeOf(value), first));
  }
}

void RowOfCarries::Restore(absl::Span<const LLVMValueRef> carries, LLVMValueRef first) {
  for (size_t i = 0; i < carries.size(); ++i) {
    if (carries[i] == nullptr) continue;
    LLVMTypeRef type = LLVMGetAllocatedType(carries[i]);
    LLVMValueRef value = LLVMBuildLoad2(module_.builder(), type, Place(i, type, first), "");
    ControlFlow(module_).Set(carries[i], value);
  }
}

LLVMValueRef RowOfCarries::Place(size_t carry, LLVMTypeRef type, LLVMValueRef first) {
  LLVMBuilderRef builder = module_.builder();
  LLVMValueRef& array = arrays_[carry];
  if (array == nullptr) array = module_.NewVariable(LLVMArrayType2(type, vectors_));
  LLVMValueRef index = LLVMBuildExactUDiv(builder, LLVMBuildSub(builder, first, start_, ""),
                                          module_.Index(lanes_), "");
  return LLVMBuildGEP2(builder, type, array, &index, 1, "");
}

}  // namespace stencild::backends::cpu

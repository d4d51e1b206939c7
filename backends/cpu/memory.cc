#include "backends/cpu/memory.h"

#include <algorithm>
#include <numeric>
#include <set>
#include <tuple>

#include "base/kernel_abi.h"

namespace stencild::backends::cpu {

using compiler::BufferId;
using compiler::Instruction;
using compiler::InstructionKind;
using compiler::Value;

std::vector<bool> VariesAcrossLanes(const compiler::Kernel& kernel) {
  std::vector<bool> varies(kernel.instructions.size());
  if (kernel.loops.empty()) return varies;
  for (Value value = 0; value < varies.size(); ++value) {
    const Instruction& instruction = kernel.instructions[value];
    varies[value] = instruction.kind == InstructionKind::kCarry ||
                    (instruction.kind == InstructionKind::kCoordinate &&
                     instruction.id == kernel.loops.back()) ||
                    std::ranges::any_of(instruction.operands,
                                        [&](Value operand) -> bool { return varies[operand]; });
  }
  return varies;
}

Memory::Memory(Module& module, const compiler::Kernel& kernel, const v1::Plan& plan,
               LLVMValueRef buffers, LLVMValueRef geometry)
    : module_(module), kernel_(kernel), plan_(plan), varies_(VariesAcrossLanes(kernel)) {
  for (const Instruction& instruction : kernel.instructions) {
    if (instruction.kind == InstructionKind::kLoad) buffers_[instruction.id];
  }
  for (const compiler::Store& store : kernel.stores) buffers_[store.buffer];

  LLVMTypeRef i64 = module.Type(ScalarType::kI64);
  for (auto& [id, buffer] : buffers_) {
    buffer.type = static_cast<ScalarType>(plan.buffers(id).type());
    buffer.data = module.LoadInvariant(module.PointerType(), buffers, id);
    for (int axis = 0; axis < plan.buffers(id).dimensions_size(); ++axis) {
      const size_t extent = id * sizeof(Geometry) + axis * sizeof(Extent);
      const auto load = [&](size_t member) {
        return module.LoadInvariant(i64, geometry, (extent + member) / sizeof(int64_t));
      };
      LLVMValueRef size = load(offsetof(Extent, size));
      buffer.axes.push_back(
          {.start = load(offsetof(Extent, start)),
           .size = size,
           .last = module.CallIntrinsic("llvm.usub.sat", {i64}, {size, module.Index(1)}),
           .stride = load(offsetof(Extent, stride))});
    }
  }
}

std::optional<Memory::Run> Memory::RunOf(BufferId id, absl::Span<const Value> coordinates) const {
  const v1::Plan::Buffer& buffer = plan_.buffers(id);
  std::optional<Run> run;
  for (int axis = 0; axis < coordinates.size(); ++axis) {
    if (!varies_[coordinates[axis]]) continue;
    const std::optional<int64_t> offset =
        compiler::OffsetAlong(kernel_, coordinates[axis], kernel_.loops.back());
    if (!offset || !buffer.has_contiguous() || buffer.contiguous() != buffer.dimensions(axis)) {
      return std::nullopt;
    }
    run = {axis, *offset};
  }
  return run;
}

void Memory::NarrowToInterior(LLVMValueRef& start, LLVMValueRef& stop) {
  LLVMBuilderRef builder = module_.builder();
  std::set<std::tuple<BufferId, int64_t>> seen;
  for (const Instruction& load : kernel_.instructions) {
    if (load.kind != InstructionKind::kLoad) continue;
    const std::optional<Run> run = RunOf(load.id, load.operands);
    if (!run || !seen.emplace(load.id, run->offset).second) continue;
    const Axis& axis = buffers_.at(load.id).axes[run->axis];
    LLVMValueRef first = LLVMBuildSub(builder, axis.start, module_.Index(run->offset), "");
    LLVMValueRef end = LLVMBuildAdd(builder, first, axis.size, "");
    start = module_.CallIntrinsic("llvm.smax", {LLVMTypeOf(start)}, {start, first});
    stop = module_.CallIntrinsic("llvm.smin", {LLVMTypeOf(stop)}, {stop, end});
  }
}

LLVMValueRef Memory::Address(BufferId id, absl::Span<const Value> coordinates,
                             const Emitted& emitted, bool clamp) {
  LLVMBuilderRef builder = module_.builder();
  const Buffer& buffer = buffers_.at(id);
  const std::optional<Run> run = RunOf(id, coordinates);
  LLVMValueRef address = buffer.data;
  const auto advance = [&](LLVMValueRef elements) {
    address = LLVMBuildGEP2(builder, module_.MemoryType(buffer.type), address, &elements, 1, "");
  };
  if (run) advance(LLVMBuildSub(builder, module_.Index(0), buffer.axes[run->axis].start, ""));

  // The coordinates of outer loops go first, so that their part of the sum can be hoisted.
  std::vector<int> order(coordinates.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](int axis) { return emitted.depths[coordinates[axis]]; });
  for (const int i : order) {
    if (run && run->axis == i) {
      advance(module_.Index(run->offset));
      advance(emitted.lanes.first);
      continue;
    }
    LLVMValueRef coordinate = emitted.values[coordinates[i]];
    const auto splat = [&](LLVMValueRef x) {
      return module_.Splat(x, Module::LanesOf(coordinate));
    };
    // Read as unsigned, an index before the start lies beyond the end, so one clamp serves both.
    const Axis& axis = buffer.axes[i];
    LLVMValueRef index = LLVMBuildSub(builder, coordinate, splat(axis.start), "");
    if (clamp) {
      index = module_.CallIntrinsic("llvm.umin", {LLVMTypeOf(index)}, {index, splat(axis.last)});
    }
    advance(LLVMBuildMul(builder, index, splat(axis.stride), ""));
  }
  return address;
}

LLVMValueRef Memory::ActiveLanes(const Lanes& lanes) {
  return lanes.active != nullptr ? lanes.active
                                 : LLVMConstAllOnes(module_.Type(ScalarType::kBool, lanes.count));
}

LLVMValueRef Memory::Load(const Instruction& load, const Emitted& emitted) {
  LLVMBuilderRef builder = module_.builder();
  const Lanes& lanes = emitted.lanes;
  const Buffer& buffer = buffers_.at(load.id);
  const std::optional<Run> run = RunOf(load.id, load.operands);
  LLVMValueRef address = Address(load.id, load.operands, emitted, /*clamp=*/true);
  const bool scattered = Module::LanesOf(address) > 1;
  LLVMTypeRef type = module_.MemoryType(buffer.type, run || scattered ? lanes.count : 1);

  LLVMValueRef value = nullptr;
  if (scattered) {
    value = module_.CallIntrinsic("llvm.masked.gather", {type, LLVMTypeOf(address)},
                                  {address, ActiveLanes({lanes.count}), LLVMGetPoison(type)});
  } else if (run && lanes.active != nullptr) {
    const Axis& axis = buffer.axes[run->axis];
    LLVMValueRef first =
        LLVMBuildSub(builder, LLVMBuildAdd(builder, lanes.first, module_.Index(run->offset), ""),
                     axis.start, "");
    LLVMValueRef inside = LLVMBuildICmp(builder, LLVMIntULT, module_.Ramp(first, lanes.count),
                                        module_.Splat(axis.size, lanes.count), "");
    value = module_.CallIntrinsic("llvm.masked.load", {type, LLVMTypeOf(address)},
                                  {address, inside, LLVMConstNull(type)});
  } else {
    value = LLVMBuildLoad2(builder, type, address, "");
    LLVMSetAlignment(value, SizeOf(buffer.type));
  }
  if (buffer.type != ScalarType::kBool) return value;
  return LLVMBuildICmp(builder, LLVMIntNE, value, LLVMConstNull(type), "");
}

void Memory::Store(const compiler::Store& store, const Emitted& emitted) {
  const Lanes& lanes = emitted.lanes;
  const ScalarType type = buffers_.at(store.buffer).type;
  LLVMValueRef address = Address(store.buffer, store.coordinates, emitted, /*clamp=*/false);
  LLVMValueRef value = LLVMBuildZExtOrBitCast(
      module_.builder(), module_.Splat(emitted.values[store.value], lanes.count),
      module_.MemoryType(type, lanes.count), "");
  const bool scattered = Module::LanesOf(address) > 1;
  if (scattered || lanes.active != nullptr) {
    module_.CallIntrinsic(scattered ? "llvm.masked.scatter" : "llvm.masked.store",
                          {LLVMTypeOf(value), LLVMTypeOf(address)},
                          {value, address, ActiveLanes(lanes)});
  } else {
    LLVMSetAlignment(LLVMBuildStore(module_.builder(), value, address), SizeOf(type));
  }
}

}  // namespace stencild::backends::cpu

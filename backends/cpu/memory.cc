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
      const bool is_contiguous = plan.buffers(id).has_contiguous() &&
                                 plan.buffers(id).contiguous() == plan.buffers(id).dimensions(axis);
      buffer.axes.push_back(
          {.start = load(offsetof(Extent, start)),
           .size = size,
           .last = module.CallIntrinsic("llvm.usub.sat", {i64}, {size, module.Index(1)}),
           .stride = is_contiguous ? module.Index(1) : load(offsetof(Extent, stride))});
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

bool Memory::IsScattered(BufferId id, absl::Span<const Value> coordinates) const {
  return !RunOf(id, coordinates) &&
         std::ranges::any_of(coordinates, [&](Value x) -> bool { return varies_[x]; });
}

LLVMValueRef Memory::Advance(const Buffer& buffer, LLVMValueRef address, LLVMValueRef elements) {
  return LLVMBuildGEP2(module_.builder(), module_.MemoryType(buffer.type), address, &elements, 1,
                       "");
}

LLVMValueRef Memory::Address(BufferId id, absl::Span<const Value> coordinates,
                             const Emitted& emitted, int lane, bool clamp) {
  LLVMBuilderRef builder = module_.builder();
  const Buffer& buffer = buffers_.at(id);
  const std::optional<Run> run = RunOf(id, coordinates);
  LLVMValueRef address = buffer.data;
  if (run)
    address = Advance(buffer, address, LLVMBuildNeg(builder, buffer.axes[run->axis].start, ""));

  // What the lanes share goes first, and in that the outer loops, so that most of the sum is
  // either hoisted or computed once.
  std::vector<int> order(coordinates.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](int axis) {
    const Value coordinate = coordinates[axis];
    return std::tuple(!run && varies_[coordinate], emitted.depths[coordinate], axis);
  });
  for (const int i : order) {
    if (run && run->axis == i) {
      address = Advance(buffer, address, module_.Index(run->offset));
      address = Advance(buffer, address, emitted.lanes.first);
      continue;
    }
    // Read as unsigned, an index before the start lies beyond the end, so one clamp serves both.
    const Axis& axis = buffer.axes[i];
    LLVMValueRef index =
        LLVMBuildSub(builder, InLane(coordinates[i], emitted, lane), axis.start, "");
    if (clamp) index = module_.CallIntrinsic("llvm.umin", {LLVMTypeOf(index)}, {index, axis.last});
    address = Advance(buffer, address, LLVMBuildMul(builder, index, axis.stride, ""));
  }
  return address;
}

LLVMValueRef Memory::InLane(Value coordinate, const Emitted& emitted, int lane) {
  LLVMBuilderRef builder = module_.builder();
  if (!varies_[coordinate]) return emitted.values[coordinate];
  if (const auto offset = compiler::OffsetAlong(kernel_, coordinate, kernel_.loops.back())) {
    return LLVMBuildAdd(builder, emitted.lanes.first, module_.Index(*offset + lane), "");
  }
  return LLVMBuildExtractElement(builder, emitted.values[coordinate], module_.Index(lane), "");
}

LLVMValueRef Memory::Load(const Instruction& load, const Emitted& emitted) {
  LLVMBuilderRef builder = module_.builder();
  const Lanes& lanes = emitted.lanes;
  const Buffer& buffer = buffers_.at(load.id);
  const std::optional<Run> run = RunOf(load.id, load.operands);
  const bool scattered = IsScattered(load.id, load.operands);
  LLVMTypeRef type = module_.MemoryType(buffer.type, run || scattered ? lanes.count : 1);
  const auto read = [&](LLVMTypeRef what, LLVMValueRef address) {
    LLVMValueRef value = LLVMBuildLoad2(builder, what, address, "");
    LLVMSetAlignment(value, SizeOf(buffer.type));
    return value;
  };
  LLVMValueRef address = Address(load.id, load.operands, emitted);

  LLVMValueRef value = nullptr;
  if (scattered) {
    // Gather instructions are slower than this on many processors, and most lack them.
    value = LLVMGetPoison(type);
    for (int lane = 0; lane < lanes.count; ++lane) {
      if (lane > 0) address = Address(load.id, load.operands, emitted, lane);
      value = LLVMBuildInsertElement(builder, value, read(module_.MemoryType(buffer.type), address),
                                     module_.Index(lane), "");
    }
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
    value = read(type, address);
  }
  if (buffer.type != ScalarType::kBool) return value;
  return LLVMBuildICmp(builder, LLVMIntNE, value, LLVMConstNull(type), "");
}

void Memory::Store(const compiler::Store& store, const Emitted& emitted) {
  LLVMBuilderRef builder = module_.builder();
  const Lanes& lanes = emitted.lanes;
  const ScalarType type = buffers_.at(store.buffer).type;
  const auto write = [&](LLVMValueRef what, LLVMValueRef address) {
    LLVMSetAlignment(LLVMBuildStore(builder, what, address), SizeOf(type));
  };
  const auto address_of = [&](int lane) {
    return Address(store.buffer, store.coordinates, emitted, lane, /*clamp=*/false);
  };
  LLVMValueRef value =
      LLVMBuildZExtOrBitCast(builder, module_.Splat(emitted.values[store.value], lanes.count),
                             module_.MemoryType(type, lanes.count), "");

  if (IsScattered(store.buffer, store.coordinates)) {
    // The lanes past the range write where the first does, before it.
    LLVMValueRef first = address_of(0);
    for (int lane = lanes.count - 1; lane >= 0; --lane) {
      LLVMValueRef index = module_.Index(lane);
      LLVMValueRef address = address_of(lane);
      if (lanes.active != nullptr) {
        address = LLVMBuildSelect(
            builder, LLVMBuildExtractElement(builder, lanes.active, index, ""), address, first, "");
      }
      write(LLVMBuildExtractElement(builder, value, index, ""), address);
    }
    return;
  }
  LLVMValueRef address = address_of(0);
  if (lanes.active == nullptr) return write(value, address);
  module_.CallIntrinsic("llvm.masked.store", {LLVMTypeOf(value), LLVMTypeOf(address)},
                        {value, address, lanes.active});
}

}  // namespace stencild::backends::cpu

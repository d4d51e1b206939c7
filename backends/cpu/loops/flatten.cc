#include "backends/cpu/loops/flatten.h"

#include <algorithm>
#include <map>
#include <optional>
#include <vector>

#include "backends/cpu/llvm/control_flow.h"

namespace stencild::backends::cpu {
namespace {

using compiler::Value;

// A loop of this many vectors wastes little on its last one.
constexpr int kShortVectors = 3;

// A buffer's axes along the two loops, and the range of its offsets along the outer one.
struct Reach {
  int outer_axis;
  int inner_axis;
  int64_t lowest;
  int64_t highest;
};
using Reaches = std::map<compiler::BufferId, Reach>;

// Returns nothing if the loops cannot be joined.
std::optional<Reaches> FindReaches(const compiler::Kernel& kernel, const Memory& memory) {
  const DimensionId outer = kernel.loops[kernel.loops.size() - 2];
  const auto is_coordinate = [&](Value x) {
    return OffsetAlong(kernel, x, outer) || OffsetAlong(kernel, x, kernel.loops.back());
  };
  const std::vector<int> depths = Depths(kernel);
  const auto moves = [&](Value x) { return depths[x] >= kernel.depth() - 1; };
  Reaches reaches;
  const auto add = [&](compiler::BufferId id, absl::Span<const Value> coordinates) {
    const std::optional<Memory::Run> run = memory.RunOf(id, coordinates);
    if (!run || run->offset != 0 || std::ranges::count_if(coordinates, moves) != 2) return false;
    for (int axis = 0; axis < coordinates.size(); ++axis) {
      const std::optional<int64_t> offset = OffsetAlong(kernel, coordinates[axis], outer);
      if (!offset) continue;
      Reach& reach =
          reaches.try_emplace(id, Reach{axis, run->axis, *offset, *offset}).first->second;
      reach.lowest = std::min(reach.lowest, *offset);
      reach.highest = std::max(reach.highest, *offset);
      return reach.outer_axis == axis;
    }
    return false;
  };

  std::vector<compiler::BufferId> read_once;
  for (Value value = 0; value < kernel.instructions.size(); ++value) {
    const compiler::Instruction& each = kernel.instructions[value];
    if (each.kind != compiler::InstructionKind::kLoad) {
      if (!is_coordinate(value) && std::ranges::any_of(each.operands, is_coordinate))
        return std::nullopt;
    } else if (!moves(value)) {
      read_once.push_back(each.id);
    } else if (!add(each.id, each.operands)) {
      return std::nullopt;
    }
  }
  for (const compiler::Store& store : kernel.stores) {
    if (is_coordinate(store.value) || !add(store.buffer, store.coordinates)) return std::nullopt;
  }
  // Such a load may lie in a column that the new extents no longer have.
  if (std::ranges::any_of(read_once, [&](compiler::BufferId id) { return reaches.contains(id); }))
    return std::nullopt;
  return reaches;
}

}  // namespace

void FlattenIfDense(Module& module, const compiler::Kernel& kernel, Memory& memory, int lanes,
                    Range& outer, Range& inner) {
  const std::optional<Reaches> reaches = FindReaches(kernel, memory);
  if (!reaches) return;
  ControlFlow flow(module);
  const auto times = [&](LLVMValueRef a, LLVMValueRef b) {
    return LLVMBuildMul(module.builder(), a, b, "");
  };
  LLVMValueRef levels = flow.Subtract(inner.stop, inner.start);
  LLVMValueRef flattens = flow.Less(levels, module.Index(kShortVectors * lanes));
  const auto require = [&](LLVMValueRef condition) { flattens = flow.And(flattens, condition); };
  for (const auto& [id, reach] : *reaches) {
    const Memory::Axis& along = memory.buffer(id).axes[reach.inner_axis];
    const Memory::Axis& across = memory.buffer(id).axes[reach.outer_axis];
    require(flow.Equal(along.start, inner.start));
    require(flow.Equal(along.size, levels));
    require(flow.Equal(across.stride, levels));
    require(flow.Less(across.start, flow.Plus(outer.start, reach.lowest + 1)));
    require(
        flow.Less(flow.Plus(outer.stop, reach.highest - 1), flow.Add(across.start, across.size)));
  }
  // The farthest column that is accessed becomes the buffer's last, and takes in all after it. So
  // the new extents cover the same memory as the old ones.
  for (const auto& [id, reach] : *reaches) {
    const Memory::Axis along = memory.buffer(id).axes[reach.inner_axis];
    const Memory::Axis across = memory.buffer(id).axes[reach.outer_axis];
    LLVMValueRef before = flow.Subtract(flow.Plus(outer.start, reach.highest), across.start);
    memory.Resize(id, reach.outer_axis, flow.Select(flattens, flow.Plus(before, 1), across.size));
    memory.Resize(
        id, reach.inner_axis,
        flow.Select(flattens, times(flow.Subtract(across.size, before), levels), along.size));
  }
  LLVMValueRef points = times(flow.Subtract(outer.stop, outer.start), levels);
  inner.stop = flow.Select(flattens, flow.Add(inner.start, points), inner.stop);
  outer.stop = flow.Select(flattens, flow.Plus(outer.start, 1), outer.stop);
}

}  // namespace stencild::backends::cpu

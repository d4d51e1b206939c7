#include "backends/cpu/memory/transposed_blocks.h"

#include <algorithm>
#include <optional>

#include "absl/strings/str_cat.h"

namespace stencild::backends::cpu {
namespace {

using compiler::Value;

constexpr int kFewestLanes = 4;
// A block has a multiple of this many levels, which fill whole registers.
constexpr int kLevelsStep = 16;
// The scratch memory should stay in the first level of the cache, and must fit a thread's stack.
constexpr int kScratchBytes = 16 << 10;
constexpr int kMostScratchBytes = 96 << 10;

// Transposes a square. Each round interleaves the first half of the rows with the second.
std::vector<LLVMValueRef> Transposed(Module& module, std::vector<LLVMValueRef> rows) {
  const auto size = static_cast<int>(rows.size());
  for (int round = 1; round < size; round *= 2) {
    std::vector<LLVMValueRef> next;
    for (int row = 0; row < size; ++row) {
      std::vector<int> lanes(size);
      for (int lane = 0; lane < size; ++lane)
        lanes[lane] = row % 2 * size / 2 + lane / 2 + lane % 2 * size;
      next.push_back(module.Shuffle(rows[row / 2], rows[row / 2 + size / 2], lanes));
    }
    rows = std::move(next);
  }
  return rows;
}

// Copies `count` levels between `scratch`, which has a vector for each level, and the columns whose
// addresses `columns` holds. The count may be negative.
void EmitTransposition(Module& module, ScalarType type, int lanes, bool to_columns,
                       LLVMValueRef columns, LLVMValueRef scratch, LLVMValueRef count) {
  ControlFlow flow(module);
  LLVMTypeRef element = module.Type(type);
  const auto copy_squares = [&](int size) {
    flow.For(module.Index(0), size, module.Index(lanes), [&](LLVMValueRef lane) {
      std::vector<LLVMValueRef> starts;
      for (int i = 0; i < size; ++i) {
        starts.push_back(
            module.Load(module.PointerType(),
                        module.Advance(columns, module.PointerType(), flow.Plus(lane, i))));
      }
      flow.For(module.Index(0), size, count, [&](LLVMValueRef next) {
        // The last square overlaps the one before it.
        LLVMValueRef level = flow.Min(next, flow.Plus(count, -size));
        LLVMValueRef corner =
            module.Advance(module.Advance(scratch, module.Type(type, lanes), level), element, lane);
        const auto address = [&](int i, bool in_column) {
          return in_column ? module.Advance(starts[i], element, level)
                           : module.Advance(corner, element, module.Index(i * lanes));
        };
        std::vector<LLVMValueRef> rows;
        for (int i = 0; i < size; ++i)
          rows.push_back(module.Load(module.Type(type, size), address(i, !to_columns)));
        rows = Transposed(module, std::move(rows));
        for (int i = 0; i < size; ++i) module.Store(rows[i], address(i, to_columns));
      });
    });
  };
  const int size = std::min({lanes, module.target().vector_bytes / SizeOf(type), 8});
  flow.IfElse(
      flow.Less(module.Index(size - 1), count), [&] { copy_squares(size); },
      [&] { copy_squares(1); });
}

}  // namespace

TransposedBlocks::TransposedBlocks(Module& module, const compiler::Kernel& kernel,
                                   const v1::Plan& plan, Memory& memory, int lanes)
    : ControlFlow(module), module_(module), memory_(memory), lanes_(lanes) {
  if (!kernel.sweep || kernel.sweep->block_levels != 0 || lanes < kFewestLanes) return;
  const std::vector<bool> across_lanes = VariesAcrossLanes(kernel);
  const std::vector<int> depths = Depths(kernel);
  int bytes_of_a_level = 0;
  const auto consider = [&](compiler::BufferId id, absl::Span<const Value> coordinates,
                            bool is_store) {
    const v1::Plan::Buffer& buffer = plan.buffers(id);
    const int bytes = SizeOf(memory.buffer(id).type);
    if (bytes < 4 || !buffer.has_contiguous()) return;
    const auto axis = static_cast<int>(std::ranges::find(buffer.dimensions(), buffer.contiguous()) -
                                       buffer.dimensions().begin());
    const std::optional<int64_t> offset =
        OffsetAlong(kernel, coordinates[axis], kernel.sweep->dimension);
    const auto is_innermost = [&](Value x) { return depths[x] == kernel.depth(); };
    if (!offset || std::ranges::count_if(coordinates, is_innermost) != 1 ||
        std::ranges::none_of(coordinates, [&](Value x) -> bool { return across_lanes[x]; }))
      return;
    accesses_.push_back({id, coordinates, is_store, axis, *offset});
    bytes_of_a_level += lanes * bytes;
  };
  for (const compiler::Instruction& load : kernel.instructions) {
    if (load.kind == compiler::InstructionKind::kLoad) consider(load.id, load.operands, false);
  }
  for (const compiler::Store& store : kernel.stores) {
    if (store.guard == kNone) consider(store.buffer, store.coordinates, true);
  }
  if (accesses_.empty() || bytes_of_a_level * kLevelsStep > kMostScratchBytes) return;
  levels_ = std::max(kScratchBytes / bytes_of_a_level / kLevelsStep, 1) * kLevelsStep;
  for (Access& access : accesses_) {
    access.scratch = module.NewScratch(levels_ * lanes * SizeOf(memory.buffer(access.buffer).type));
  }
  columns_ = module.NewScratch(lanes * static_cast<int>(sizeof(char*)));
  unread_ = module.NewScratch(levels_ * static_cast<int>(sizeof(double)));
}

void TransposedBlocks::Begin(Range block, const Emitted& emitted) {
  for (const Access& access : accesses_) {
    if (!access.is_store) Transpose(access, block, emitted);
    memory_.Redirect(access.buffer, access.coordinates,
                     {.origin = Origin(access, block), .level = access.coordinates[access.axis]});
  }
}

void TransposedBlocks::End(Range block, const Emitted& emitted) {
  for (const Access& access : accesses_) {
    if (access.is_store) Transpose(access, block, emitted);
  }
}

// Returns where in scratch memory the buffer's level zero would lie.
LLVMValueRef TransposedBlocks::Origin(const Access& access, Range block) {
  LLVMTypeRef vector = module_.Type(memory_.buffer(access.buffer).type, lanes_);
  return module_.Advance(access.scratch, vector,
                         Subtract(module_.Index(-access.offset), block.start));
}

// Levels that the buffer lacks are left out, so their values are whatever the scratch memory held.
void TransposedBlocks::Transpose(const Access& access, Range block, const Emitted& emitted) {
  const Memory::Buffer& buffer = memory_.buffer(access.buffer);
  const Memory::Axis& axis = buffer.axes[access.axis];
  LLVMValueRef start = Max(Plus(block.start, access.offset), axis.start);
  LLVMValueRef stop = Min(Plus(block.stop, access.offset), Add(axis.start, axis.size));
  std::vector<LLVMValueRef> coordinates;
  for (const Value each : access.coordinates) coordinates.push_back(emitted.values[each]);
  coordinates[access.axis] = start;
  LLVMValueRef columns = memory_.AddressesOfLanes(access.buffer, coordinates);
  if (access.is_store && emitted.lanes.active != nullptr) {
    columns = Select(emitted.lanes.active, columns, module_.Splat(unread_, lanes_));
  }
  module_.Store(columns, columns_);
  module_.CallProcedure(
      absl::StrCat("stencild_transpose_", access.is_store ? "out_" : "in_", Name(buffer.type), "x",
                   lanes_),
      {columns_, module_.Advance(Origin(access, block), module_.Type(buffer.type, lanes_), start),
       Subtract(stop, start)},
      [&](auto parameters) {
        EmitTransposition(module_, buffer.type, lanes_, access.is_store, parameters[0],
                          parameters[1], parameters[2]);
      });
}

}  // namespace stencild::backends::cpu

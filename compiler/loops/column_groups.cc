#include "compiler/loops/column_groups.h"

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <utility>
#include <vector>

namespace stencild::compiler {
namespace {

using Buffer = v1::Plan::Buffer;

// The runtime compares all that a group writes with all that it reads.
constexpr int kMostKernels = 64;

// Beyond this, a tile would be mostly halo.
constexpr int64_t kWidestHalo = 4;

// A tile's fields should fit the second-level cache together. Where columns are contiguous, its
// rows must also be long enough to stream, and a halo needs a tile that is wide in every direction.
constexpr int kTileColumns = 16;
constexpr int kContiguousTileColumns = 128;
constexpr int kRowsWithHalo = 8;
constexpr int kTilePoints = 2560;
// Where a field is read in several rows of a grid, a narrow tile keeps those in the cache.
constexpr int kRowsWithShifts = 16;
constexpr int kColumnsWithShifts = 128;
// A kernel on its own has nothing to hand on.
constexpr int kLoneTilePoints = 32'768;

// How far around a tile something lies: before and after it along its first dimension, and so on.
using Halo = std::vector<int64_t>;

bool IsZero(const Halo& halo) {
  return std::ranges::all_of(halo, [](int64_t width) { return width == 0; });
}

// Where some memory is loaded, or nothing if that can be anywhere.
using Reach = std::optional<Halo>;

bool StaysInTile(const Reach& reach) { return reach && IsZero(*reach); }

// By buffer. A result counts as its argument.
class Loads {
 public:
  void Add(BufferId id, const Reach& reach) {
    Reach& known = reaches_.try_emplace(id, reach).first->second;
    if (!reach) known.reset();
    if (!known) return;
    std::ranges::transform(*known, *reach, known->begin(), std::ranges::max);
  }
  const std::map<BufferId, Reach>& all() const { return reaches_; }

 private:
  std::map<BufferId, Reach> reaches_;
};

// Works from the last kernel to the first, since a kernel's halo follows from its consumers.
class Grouper {
 public:
  Grouper(LoopProgram& program, const Signature& signature, const LoopOrder& order)
      : kernels_(program.kernels),
        plan_(program.plan),
        order_(order),
        horizontal_(ir::DimensionsOfKind(signature, DimensionKind::kHorizontal)) {
    for (v1::Plan::Statement& statement : *plan_.mutable_statements()) {
      for (v1::Plan::Kernel& entry : *statement.mutable_kernels()) entries_.push_back(&entry);
    }
  }

  void Run() && {
    for (auto index = static_cast<int>(kernels_.size()) - 1; index >= 0; --index) {
      std::optional<Halo> halo = HaloToJoin(kernels_[index]);
      if (!halo) {
        Close();
        group_.dimensions = order_(Columns(kernels_[index].loops));
        halo = Halo(2 * group_.dimensions.size());
      }
      Join(kernels_[index], *halo, *entries_[index]);
    }
    Close();
    std::reverse(plan_.mutable_column_groups()->begin(), plan_.mutable_column_groups()->end());
  }

 private:
  struct Group {
    std::vector<DimensionId> dimensions;
    int kernels = 0;
    bool has_halo = false;
    bool reads_other_rows = false;
    Loads loads;
    std::set<BufferId> stores;
  };

  ir::DimensionSet Columns(absl::Span<const DimensionId> dimensions) const {
    return ir::DimensionSet(dimensions) & horizontal_;
  }

  BufferId MemoryOf(BufferId id) const {
    return plan_.buffers(id).kind() == Buffer::RESULT ? plan_.buffers(id).parameter() : id;
  }

  bool CanStayInTile(BufferId id) const {
    return plan_.buffers(id).kind() == Buffer::TEMPORARY && !loaded_later_.contains(id);
  }

  // Of a load of `kernel`, when that runs on a tile with `halo`.
  Reach ReachOf(const Kernel& kernel, const Instruction& load, Halo halo) const {
    const auto& dimensions = plan_.buffers(load.id).dimensions();
    if (Columns(dimensions) != Columns(group_.dimensions)) return std::nullopt;
    for (size_t i = 0; i < group_.dimensions.size(); ++i) {
      const auto axis = std::ranges::find(dimensions, group_.dimensions[i]) - dimensions.begin();
      const std::optional<int64_t> offset =
          OffsetAlong(kernel, load.operands[axis], group_.dimensions[i]);
      if (!offset) return std::nullopt;
      halo[2 * i] = std::max<int64_t>(halo[2 * i] - *offset, 0);
      halo[2 * i + 1] = std::max<int64_t>(halo[2 * i + 1] + *offset, 0);
    }
    return halo;
  }

  Loads LoadsOf(const Kernel& kernel, const Halo& halo) const {
    Loads loads;
    for (const Instruction& load : kernel.instructions) {
      if (load.kind == InstructionKind::kLoad) loads.Add(load.id, ReachOf(kernel, load, halo));
    }
    return loads;
  }

  // The halo with which `kernel` can go before the group's others, if it can.
  std::optional<Halo> HaloToJoin(const Kernel& kernel) const {
    if (group_.dimensions.empty() || group_.kernels == kMostKernels ||
        Columns(kernel.loops) != Columns(group_.dimensions)) {
      return std::nullopt;
    }
    Halo halo(2 * group_.dimensions.size());
    bool all_in_tile = true;
    for (const Store& store : kernel.stores) {
      all_in_tile &= CanStayInTile(store.buffer);
      const auto loaded = group_.loads.all().find(MemoryOf(store.buffer));
      if (loaded == group_.loads.all().end()) continue;
      const Reach& reach = loaded->second;
      if (!reach) return std::nullopt;
      std::ranges::transform(halo, *reach, halo.begin(), std::ranges::max);
    }
    if (std::ranges::max(halo) > (all_in_tile ? kWidestHalo : 0)) return std::nullopt;
    const Loads loads = LoadsOf(kernel, halo);
    for (const auto& [id, reach] : loads.all()) {
      if (group_.stores.contains(id) && !StaysInTile(reach)) return std::nullopt;
    }
    return halo;
  }

  void Join(const Kernel& kernel, const Halo& halo, v1::Plan::Kernel& entry) {
    ++group_.kernels;
    group_.has_halo |= !IsZero(halo);
    for (size_t i = 0; i < group_.dimensions.size(); ++i) {
      entry.add_halo_before(static_cast<int>(halo[2 * i]));
      entry.add_halo_after(static_cast<int>(halo[2 * i + 1]));
    }
    for (const Store& store : kernel.stores) {
      group_.stores.insert(MemoryOf(store.buffer));
      plan_.mutable_buffers(store.buffer)
          ->set_in_tile(!group_.dimensions.empty() && CanStayInTile(store.buffer));
    }
    const Loads loads = LoadsOf(kernel, halo);
    for (const auto& [id, reach] : loads.all()) {
      group_.loads.Add(id, reach);
      if (!StaysInTile(reach)) entry.add_far_loads(id);
      group_.reads_other_rows |= reach && reach->size() > 2 && (*reach)[0] + (*reach)[1] > 0;
    }
  }

  void Close() {
    if (group_.kernels == 0) return;
    for (const auto& [id, reach] : group_.loads.all()) loaded_later_.insert(id);
    v1::Plan::ColumnGroup& entry = *plan_.add_column_groups();
    entry.set_kernels(group_.kernels);
    entry.mutable_dimensions()->Add(group_.dimensions.begin(), group_.dimensions.end());
    if (!group_.dimensions.empty()) ChooseTile(entry);
    group_ = {};
  }

  void ChooseTile(v1::Plan::ColumnGroup& entry) const {
    const bool by_levels = order_.LevelsAreContiguous();
    entry.mutable_tile()->Resize(entry.dimensions_size(), group_.has_halo ? kRowsWithHalo : 1);
    entry.set_tile(entry.tile_size() - 1, by_levels ? kTileColumns : kContiguousTileColumns);
    if (by_levels && group_.reads_other_rows && !group_.has_halo) {
      entry.set_tile(0, kRowsWithShifts);
      entry.set_tile(entry.tile_size() - 1, kColumnsWithShifts);
    }
    entry.set_tile_points(group_.kernels == 1 ? kLoneTilePoints : kTilePoints);
  }

  const std::vector<Kernel>& kernels_;
  v1::Plan& plan_;
  const LoopOrder& order_;
  const ir::DimensionSet horizontal_;
  std::vector<v1::Plan::Kernel*> entries_;
  Group group_;
  // By the groups after this one.
  std::set<BufferId> loaded_later_;
};

}  // namespace

LoopProgram GroupColumns(LoopProgram program, const Signature& signature, const LoopOrder& order) {
  Grouper(program, signature, order).Run();
  return program;
}

}  // namespace stencild::compiler

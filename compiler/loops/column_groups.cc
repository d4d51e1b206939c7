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

// The runtime compares every write of a column group with every read, which takes quadratic time.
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
// A column group of one kernel keeps nothing in the cache for another, so its tiles can be large.
constexpr int kLoneTilePoints = 32'768;

// A number of columns on each side of a tile: before and after it along its first dimension, then
// along its second, and so on.
using Halo = std::vector<int64_t>;

bool IsZero(const Halo& halo) {
  return std::ranges::all_of(halo, [](int64_t width) { return width == 0; });
}

// How far around a tile a buffer is loaded. It is empty if the loads can be anywhere.
using Reach = std::optional<Halo>;

bool StaysInTile(const Reach& reach) { return reach && IsZero(*reach); }

// The reach of the loads of each buffer. A result is loaded through the buffer of its argument.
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
class ColumnGroupBuilder {
 public:
  ColumnGroupBuilder(LoopProgram& program, const Signature& signature, const LoopOrder& order)
      : kernels_(program.kernels),
        column_groups_(program.column_groups),
        plan_(program.plan),
        order_(order),
        horizontal_(ir::DimensionsOfKind(signature, DimensionKind::kHorizontal)) {}

  void Run() && {
    for (auto index = static_cast<int>(kernels_.size()) - 1; index >= 0; --index) {
      std::optional<Halo> halo = HaloToJoin(kernels_[index]);
      if (!halo) {
        Close();
        open_.dimensions = order_(Columns(kernels_[index].loops));
        halo = Halo(2 * open_.dimensions.size());
      }
      Join(kernels_[index], *halo);
    }
    Close();
    std::ranges::reverse(column_groups_);
  }

 private:
  // The column group that is being built. Earlier kernels join it at the front.
  struct OpenColumnGroup {
    std::vector<DimensionId> dimensions;
    int kernels = 0;
    bool has_halo = false;
    // Whether there is a halo along any dimension but the last.
    bool has_halo_of_rows = false;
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

  // Returns the reach of one load, given that `kernel` runs on a tile and on `halo` around it.
  Reach ReachOf(const Kernel& kernel, const Instruction& load, Halo halo) const {
    const auto& dimensions = plan_.buffers(load.id).dimensions();
    if (Columns(dimensions) != Columns(open_.dimensions)) return std::nullopt;
    for (size_t i = 0; i < open_.dimensions.size(); ++i) {
      const auto axis = std::ranges::find(dimensions, open_.dimensions[i]) - dimensions.begin();
      const std::optional<int64_t> offset =
          OffsetAlong(kernel, load.operands[axis], open_.dimensions[i]);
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

  // Returns the halo that `kernel` needs to join the open column group, or nothing if it cannot
  // join.
  std::optional<Halo> HaloToJoin(const Kernel& kernel) const {
    if (open_.dimensions.empty() || open_.kernels == kMostKernels ||
        Columns(kernel.loops) != Columns(open_.dimensions)) {
      return std::nullopt;
    }
    Halo halo(2 * open_.dimensions.size());
    bool all_in_tile = true;
    for (const Store& store : kernel.stores) {
      all_in_tile &= CanStayInTile(store.buffer);
      const auto loaded = open_.loads.all().find(MemoryOf(store.buffer));
      if (loaded == open_.loads.all().end()) continue;
      const Reach& reach = loaded->second;
      if (!reach) return std::nullopt;
      std::ranges::transform(halo, *reach, halo.begin(), std::ranges::max);
    }
    if (std::ranges::max(halo) > (all_in_tile ? kWidestHalo : 0)) return std::nullopt;
    const Loads loads = LoadsOf(kernel, halo);
    for (const auto& [id, reach] : loads.all()) {
      if (open_.stores.contains(id) && !StaysInTile(reach)) return std::nullopt;
    }
    return halo;
  }

  void Join(Kernel& kernel, const Halo& halo) {
    ++open_.kernels;
    open_.has_halo |= !IsZero(halo);
    open_.has_halo_of_rows |= halo.size() > 2 && !IsZero({halo.begin(), halo.end() - 2});
    for (size_t i = 0; i < open_.dimensions.size(); ++i) {
      kernel.halo_before.push_back(static_cast<int>(halo[2 * i]));
      kernel.halo_after.push_back(static_cast<int>(halo[2 * i + 1]));
    }
    for (const Store& store : kernel.stores) {
      open_.stores.insert(MemoryOf(store.buffer));
      plan_.mutable_buffers(store.buffer)
          ->set_in_tile(!open_.dimensions.empty() && CanStayInTile(store.buffer));
    }
    const Loads loads = LoadsOf(kernel, halo);
    for (const auto& [id, reach] : loads.all()) {
      open_.loads.Add(id, reach);
      if (!StaysInTile(reach)) kernel.far_loads.push_back(id);
      open_.reads_other_rows |= reach && reach->size() > 2 && (*reach)[0] + (*reach)[1] > 0;
    }
  }

  void Close() {
    if (open_.kernels == 0) return;
    for (const auto& [id, reach] : open_.loads.all()) loaded_later_.insert(id);
    ColumnGroup& closed = column_groups_.emplace_back();
    closed.kernel_count = open_.kernels;
    closed.dimensions = open_.dimensions;
    if (!closed.dimensions.empty()) ChooseTile(closed);
    open_ = {};
  }

  void ChooseTile(ColumnGroup& closed) const {
    const bool by_levels = order_.LevelsAreContiguous();
    closed.tile.assign(closed.dimensions.size(), open_.has_halo_of_rows ? kRowsWithHalo : 1);
    closed.tile.back() = by_levels ? kTileColumns : kContiguousTileColumns;
    if (by_levels && open_.reads_other_rows && !open_.has_halo) {
      closed.tile.front() = kRowsWithShifts;
      closed.tile.back() = kColumnsWithShifts;
    }
    closed.tile_points = open_.kernels == 1 ? kLoneTilePoints : kTilePoints;
  }

  std::vector<Kernel>& kernels_;
  std::vector<ColumnGroup>& column_groups_;
  v1::Plan& plan_;
  const LoopOrder& order_;
  const ir::DimensionSet horizontal_;
  OpenColumnGroup open_;
  // The buffers that later column groups load.
  std::set<BufferId> loaded_later_;
};

}  // namespace

LoopProgram GroupColumns(LoopProgram program, const Signature& signature, const LoopOrder& order,
                         const Tuning& tuning) {
  ColumnGroupBuilder(program, signature, order).Run();
  for (ColumnGroup& group : program.column_groups) {
    if (group.tile.empty()) continue;
    group.tile.back() = ScaledBy(group.tile.back(), tuning.tile);
    group.tile_points = ScaledBy(group.tile_points, tuning.tile);
  }
  return program;
}

}  // namespace stencild::compiler

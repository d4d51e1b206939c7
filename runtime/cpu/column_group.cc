#include "runtime/cpu/column_group.h"

#include <algorithm>
#include <numeric>
#include <optional>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "runtime/cpu/threads.h"
#include "runtime/kernel_log.h"
#include "runtime/view.h"

namespace stencild::runtime::cpu {
namespace {

using Ranges = absl::InlinedVector<Interval, kMaxRank>;

int PlaceOf(DimensionId dimension, absl::Span<const DimensionId> dimensions) {
  return static_cast<int>(std::ranges::find(dimensions, dimension) - dimensions.begin());
}

void RunInBlocks(const Call& call, const Launch::Kernel& kernel, char* const* addresses,
                 const Geometry* geometry, absl::Span<const Interval> ranges) {
  const KernelFunction function = call.kernels[kernel.index];
  const int block = kernel.entry->sweep_block();
  if (block == 0) return function(addresses, geometry, call.formulas.data(), ranges.data());

  // Split the sweep into blocks whose sizes are as equal as possible.
  const Interval sweep = ranges.back();
  Ranges piece(ranges.begin(), ranges.end());
  piece.back().stop = sweep.start;
  for (int64_t left = (sweep.size() + block - 1) / block; left > 0; --left) {
    const int64_t start = piece.back().stop;
    piece.back() = {start, start + (sweep.stop - start) / left};
    function(addresses, geometry, call.formulas.data(), piece.data());
  }
}

void RunKernel(const Call& call, const Launch::Kernel& kernel, char* const* addresses,
               const Geometry* geometry, absl::Span<const Interval> ranges) {
  if (call.ticks.empty()) return RunInBlocks(call, kernel, addresses, geometry, ranges);
  const auto start = KernelLog::Clock::now();
  RunInBlocks(call, kernel, addresses, geometry, ranges);
  call.ticks[kernel.index] += (KernelLog::Clock::now() - start).count();
}

void RunWhole(const Call& call, const Launch::ColumnGroup& group) {
  for (const Launch::Statement& statement : group.statements) {
    for (const Launch::Kernel& kernel : statement.kernels) {
      ParallelFor(kernel.ranges, kernel.entry->loops_size(), kernel.entry->cost(),
                  [&](absl::Span<const Interval> piece) {
                    RunKernel(call, kernel, call.addresses.data(), call.launch.geometry.data(),
                              piece);
                  });
    }
    for (const Launch::Copy& copy : statement.copies) {
      Array from = copy.from;
      from.data = call.addresses[copy.buffer];
      Copy(from, copy.to);
    }
  }
}

template <typename T>
std::vector<T>& OfThisThread() {
  thread_local std::vector<T> values;
  return values;
}

// Runs tiles on one thread. A buffer in tile memory keeps its address, and its range of indices
// moves from tile to tile.
class TileRunner {
 public:
  TileRunner(const Call& call, const Launch::ColumnGroup& group, int thread)
      : call_(call), group_(group), tile_(group.cuts.size()) {
    // Only the entries that this column group uses are copied, so that a call with many column
    // groups takes linear time.
    addresses_.resize(std::max(addresses_.size(), call.addresses.size()));
    geometry_.resize(addresses_.size());
    for (const Launch::Statement& statement : group.statements) {
      for (const Launch::Kernel& kernel : statement.kernels) {
        const v1::Plan::Kernel& entry = *kernel.entry;
        for (const auto* ids : {&entry.stores(), &entry.pointwise_loads(), &entry.other_loads()}) {
          for (const int id : *ids) {
            addresses_[id] = call.addresses[id];
            geometry_[id] = call.launch.geometry[id];
          }
        }
      }
    }
    for (const auto& [id, offset] : group.in_tile) {
      addresses_[id] = call.tile_memory + thread * call.launch.tile_bytes + offset;
    }
  }

  // Tiles are numbered with the last cut varying fastest.
  void Run(int64_t number) {
    for (auto i = static_cast<int>(tile_.size()) - 1; i >= 0; --i) {
      const Cut& cut = group_.cuts[i];
      const int64_t start = cut.range.start + number % cut.count() * cut.size;
      number /= cut.count();
      tile_[i] = {start, start + cut.size};
      for (const auto& [id, offset] : group_.in_tile) {
        const int axis = PlaceOf(cut.dimension, call_.plan.buffers(id).dimensions());
        geometry_[id][axis].start = call_.launch.geometry[id][axis].start + start;
      }
    }
    for (const Launch::Statement& statement : group_.statements) {
      for (const Launch::Kernel& kernel : statement.kernels) RunOnTile(kernel);
      for (const Launch::Copy& copy : statement.copies) CopyTile(copy);
    }
  }

 private:
  void RunOnTile(const Launch::Kernel& kernel) {
    const v1::Plan::Kernel& entry = *kernel.entry;
    Ranges ranges = kernel.ranges;
    for (int i = 0; i < tile_.size(); ++i) {
      Interval& range = ranges[PlaceOf(group_.cuts[i].dimension, entry.loops())];
      range = Intersection(
          range, {tile_[i].start - entry.halo_before(i), tile_[i].stop + entry.halo_after(i)});
      if (range.empty()) return;
    }
    RunKernel(call_, kernel, addresses_.data(), geometry_.data(), ranges);
  }

  void CopyTile(const Launch::Copy& copy) {
    Array from = copy.from;
    from.data = addresses_[copy.buffer];
    Array to = copy.to;
    for (int i = 0; i < tile_.size(); ++i) {
      const int axis =
          PlaceOf(group_.cuts[i].dimension, call_.plan.buffers(copy.buffer).dimensions());
      from.axes[axis].start = tile_[i].start;
      Narrow(to, axis, tile_[i]);
      Narrow(from, axis, to.axes[axis].interval());
    }
    Copy(from, to);
  }

  const Call& call_;
  const Launch::ColumnGroup& group_;
  // These are indexed by buffer. They belong to the thread, so that a call does not allocate them.
  std::vector<char*>& addresses_ = OfThisThread<char*>();
  std::vector<Geometry>& geometry_ = OfThisThread<Geometry>();
  // The current tile's range along each cut.
  Ranges tile_;
};

void RunInTiles(const Call& call, const Launch::ColumnGroup& group) {
  int64_t tiles = 1;
  for (const Cut& cut : group.cuts) tiles *= cut.count();
  double work = 0;
  for (const Launch::Statement& statement : group.statements) {
    for (const Launch::Kernel& kernel : statement.kernels) {
      work += Work(kernel.ranges, kernel.entry->cost());
    }
  }
  ShareOut(tiles, work / static_cast<double>(tiles), [&](NextPiece next, int thread) {
    TileRunner runner(call, group, thread);
    while (const std::optional<int64_t> tile = next()) runner.Run(*tile);
  });
}

void Run(const Call& call, const Launch::ColumnGroup& group) {
  (group.cuts.empty() ? RunWhole : RunInTiles)(call, group);
}

// The kernels take turns on each tile and each thread. So they share the group's time in proportion
// to the time that the threads have spent in them.
void RunAndLog(Call call, const Launch::ColumnGroup& group, KernelLog& log) {
  std::vector<std::atomic<int64_t>> ticks(call.kernels.size());
  call.ticks = absl::MakeSpan(ticks);
  auto start = KernelLog::Clock::now();
  Run(call, group);
  const auto elapsed = KernelLog::Clock::now() - start;
  const auto total = static_cast<double>(std::accumulate(ticks.begin(), ticks.end(), int64_t{1}));
  for (const auto& [kernel, bytes] : BytesOfKernels(call.plan, call.launch, group)) {
    const auto time = std::chrono::duration_cast<KernelLog::Clock::duration>(
        elapsed * (static_cast<double>(ticks[kernel]) / total));
    log.runs.push_back({kernel, start, time, bytes});
    start += time;
  }
}

}  // namespace

void RunColumnGroup(const Call& call, const Launch::ColumnGroup& group) {
  KernelLog* const log = KernelLog::Current();
  log == nullptr ? Run(call, group) : RunAndLog(call, group, *log);
}

}  // namespace stencild::runtime::cpu

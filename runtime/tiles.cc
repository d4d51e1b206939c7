#include "runtime/tiles.h"

#include <algorithm>
#include <optional>
#include <ranges>

namespace stencild::runtime {
namespace {

// This limit keeps the number of tiles within 64 bits.
constexpr double kMostColumns = 0x1p60;

// With this many tiles for each, the threads finish at nearly the same time. Each also gets nearly
// the same columns in every kernel, and so finds them in its own cache.
constexpr double kTilesPerThread = 16;
// A smaller tile than this would spend much of its time on starting the kernel.
constexpr double kLeastSharedPoints = 2560;

// The amount of work in a column group.
struct Extents {
  // The number of columns, summed over the kernels.
  double columns = 0;
  // The most points that a kernel has in one column.
  double height = 1;
};

// Measures the kernels' work, and widens the range of each cut to cover theirs.
Extents Measure(absl::Span<const v1::Plan::Kernel* const> kernels, absl::Span<const Region> regions,
                Cuts& cuts) {
  Extents extents;
  for (const v1::Plan::Kernel* kernel : kernels) {
    const std::optional<Box>& swept = regions[kernel->sweep_region()].hull;
    const int64_t levels = kernel->has_sweep() && swept ? (*swept)[kernel->sweep()].size() : 1;
    for (const Box& box : BoxesToVisit(*kernel, regions)) {
      double columns = 1;
      auto height = static_cast<double>(levels);
      for (const DimensionId dimension : kernel->loops()) {
        auto* const cut = std::ranges::find(cuts, dimension, &Cut::dimension);
        if (cut != cuts.end()) cut->range = Hull(cut->range, box[dimension]);
        (cut != cuts.end() ? columns : height) *= static_cast<double>(box[dimension].size());
      }
      extents.columns += columns;
      extents.height = std::max(extents.height, height);
    }
  }
  return extents;
}

// A staggered grid is often one column wider than a few tiles. That column would cost nearly as
// much as a whole tile, so the tiles grow to share it. They grow by whole vectors.
void AbsorbSliver(Cut& cut) {
  constexpr int64_t kMostTiles = 8;
  constexpr int64_t kColumnsOfAVector = 16;
  const int64_t whole = cut.range.size() / cut.size;
  const int64_t sliver = cut.range.size() % cut.size;
  if (whole > kMostTiles || 4 * sliver >= cut.size) return;
  const int64_t vectors = (sliver + whole * kColumnsOfAVector - 1) / (whole * kColumnsOfAVector);
  cut.size = std::min(cut.size + vectors * kColumnsOfAVector, cut.range.size());
}

}  // namespace

Cuts CutIntoTiles(const v1::Plan::ColumnGroup& group,
                  absl::Span<const v1::Plan::Kernel* const> kernels,
                  absl::Span<const Region> regions, int threads) {
  Cuts cuts;
  for (int i = 0; i < group.dimensions_size(); ++i) {
    cuts.push_back({group.dimensions(i), {0, 0}, group.tile(i)});
  }
  const Extents extents = Measure(kernels, regions, cuts);
  if (cuts.empty() || extents.columns == 0) return {};

  // A tile that is too small grows, from its last dimension to its first.
  double points = extents.height;
  double spanned = 1;
  for (Cut& cut : cuts) {
    cut.size = std::min(cut.size, cut.range.size());
    points *= static_cast<double>(cut.size);
    spanned *= static_cast<double>(cut.range.size());
  }
  const double share = spanned * extents.height / (kTilesPerThread * threads);
  const double wanted = std::min<double>(group.tile_points(), std::max(share, kLeastSharedPoints));
  for (Cut& cut : std::views::reverse(cuts)) {
    const auto factor = static_cast<int64_t>(std::max(1.0, wanted / points));
    const int64_t grown = std::min(cut.size * factor, cut.range.size());
    points *= static_cast<double>(grown) / static_cast<double>(cut.size);
    cut.size = grown;
  }

  if (cuts.size() > 1) AbsorbSliver(cuts.back());
  const bool is_one = std::ranges::all_of(cuts, [](const Cut& cut) { return cut.count() == 1; });
  if (is_one || spanned > std::min(2 * extents.columns, kMostColumns)) return {};
  return cuts;
}

}  // namespace stencild::runtime

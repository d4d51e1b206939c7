// Decides whether a column group runs tile by tile in one call, and chooses the tiles.

#ifndef STENCILD_RUNTIME_TILES_H_
#define STENCILD_RUNTIME_TILES_H_

#include <cstdint>

#include "absl/container/inlined_vector.h"
#include "absl/types/span.h"
#include "runtime/regions.h"
#include "stencild/base/interval.h"
#include "stencild/base/signature.h"
#include "stencild/v1/artifact.pb.h"

namespace stencild::runtime {

// One dimension of a column group. Its `range` is cut into tiles of `size`, from the start.
struct Cut {
  DimensionId dimension = kNone;
  Interval range;
  int64_t size = 0;

  int64_t count() const { return (range.size() + size - 1) / size; }
};

using Cuts = absl::InlinedVector<Cut, 2>;

// Returns a cut for each dimension of `group`, whose members are `kernels`. Returns no cuts if one
// tile would hold everything, or if the kernels' ranges lie so far apart that most tiles would be
// empty. Large tiles are made smaller if `threads` could not share them evenly.
Cuts CutIntoTiles(const v1::Plan::ColumnGroup& group,
                  absl::Span<const v1::Plan::Kernel* const> kernels,
                  absl::Span<const Region> regions, int threads);

}  // namespace stencild::runtime

#endif  // STENCILD_RUNTIME_TILES_H_

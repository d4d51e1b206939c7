// Region analysis: finds which points of each value a call needs.
//
// The compiler cannot know that, because bounds and neighbour tables are arguments. It records a
// recipe for each region in the launch plan, and this file evaluates the recipes for one call. The
// analysis runs backwards, from the points that a statement writes to those that it reads.
//
//   Program:  out[K = 1:n] = t - t[K - 1], where t = f(a) is a temporary
//   Recipes:  r0 = SET K to [1, n)      where out is written
//             r1 = SHIFT r0 by -1       where t[K - 1] reads
//             r2 = UNION r0, r1         where t is computed and a is read
//   n = 80:   r0 = [1, 80), r1 = [0, 79), r2 = [0, 80)
//
// The runtime then allocates t on [0, 80), and refuses the call if `a` does not hold that range.

#ifndef STENCILD_RUNTIME_REGIONS_H_
#define STENCILD_RUNTIME_REGIONS_H_

#include <optional>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/types/span.h"
#include "runtime/table_ranges.h"
#include "stencild/base/array.h"
#include "stencild/base/interval.h"
#include "stencild/base/signature.h"
#include "stencild/v1/artifact.pb.h"

namespace stencild::runtime {

// A box has a non-empty interval for each dimension of the program.
using Box = absl::InlinedVector<Interval, kMaxRank>;

// A set of points. In general it is not a box, as with the neighbours of a range of cells, so it is
// approximated from the outside by `hull` and `parts`, and from the inside by `certain`.
struct Region {
  struct Certain {
    Box box;
    // The shift or gather that last moved these points, or kNone. An error is reported at this
    // node.
    int node = kNone;
  };

  // Contains every point that may be needed, and is absent if there is none. Temporaries cover it.
  std::optional<Box> hull;
  // A few boxes, which may overlap, that together also contain every such point.
  std::vector<Box> parts;
  // Points that are needed whatever the fields hold. Only these can cause a call to be refused.
  std::vector<Certain> certain;
};

// Returns the boxes on which `kernel` runs. That is the hull of its region, or the parts if they
// are much smaller, as two strips along different edges of a grid are.
std::vector<Box> BoxesToVisit(const v1::Plan::Kernel& kernel, absl::Span<const Region> regions);

// Evaluates each of the plan's recipes. `on_host` are the same arguments, with the tables in memory
// that the host can read. Requires: `arguments` come from Bind(), and `formulas` from
// EvaluateFormulas().
std::vector<Region> EvaluateRegions(const v1::Plan& plan, const Signature& signature,
                                    absl::Span<const Argument> arguments,
                                    absl::Span<const Argument> on_host,
                                    absl::Span<const Scalar> formulas, TableRanges& tables);

}  // namespace stencild::runtime

#endif  // STENCILD_RUNTIME_REGIONS_H_

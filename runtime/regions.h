// The plan's regions, for the arguments of one call.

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

// An interval for each dimension of the program. None is empty.
using Box = absl::InlinedVector<Interval, kMaxRank>;

// A set of points is no box, so it is bounded from both sides.
struct Region {
  struct Certain {
    Box box;
    // The node that last moved these points, or kNone.
    int node = kNone;
  };

  // Holds every point that may matter. Temporaries cover it.
  std::optional<Box> hull;
  // A few boxes, which may overlap, that together hold the same points.
  std::vector<Box> parts;
  // Points that are sure to matter. Only these can get a call refused.
  std::vector<Certain> certain;
};

// Where `kernel` runs: on its region's hull, or on the parts if they are much less, as two strips
// along different edges are.
absl::Span<const Box> BoxesToVisit(const v1::Plan::Kernel& kernel,
                                   absl::Span<const Region> regions);

// Requires: `arguments` come from Bind(), and `formulas` from EvaluateFormulas(). `on_host` are the
// same arguments, with the tables in memory that the host can read.
std::vector<Region> EvaluateRegions(const v1::Plan& plan, const Signature& signature,
                                    absl::Span<const Argument> arguments,
                                    absl::Span<const Argument> on_host,
                                    absl::Span<const Scalar> formulas, TableRanges& tables);

}  // namespace stencild::runtime

#endif  // STENCILD_RUNTIME_REGIONS_H_

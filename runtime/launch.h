// A plan, worked out for the arguments of one call.

#ifndef STENCILD_RUNTIME_LAUNCH_H_
#define STENCILD_RUNTIME_LAUNCH_H_

#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "base/abi/cpu.h"
#include "runtime/regions.h"
#include "runtime/tiles.h"
#include "stencild/base/array.h"
#include "stencild/base/interval.h"
#include "stencild/base/signature.h"
#include "stencild/v1/artifact.pb.h"

namespace stencild::runtime {

struct Launch {
  struct Kernel {
    // Counts the kernels of all the plan's statements.
    int index = 0;
    const v1::Plan::Kernel* entry = nullptr;
    // Of the parallel loops, and then of the sweep.
    absl::InlinedVector<Interval, kMaxRank> ranges;
  };
  // A result that waits in the workspace. `from` lacks its address, which is that of `buffer`.
  struct Copy {
    int buffer = 0;
    Array from;
    Array to;
  };
  struct Statement {
    // One entry for each box that a kernel visits.
    std::vector<Kernel> kernels;
    std::vector<Copy> copies;
  };
  struct ColumnGroup {
    // A statement of the plan may begin in one group and end in another.
    std::vector<Statement> statements;
    // If there are none, each kernel runs on its whole range before the next.
    Cuts cuts;
    // The buffers that cover only a tile, with their offsets in a thread's memory. Their geometry
    // is that for a tile which starts at zero.
    std::vector<std::pair<int, int64_t>> in_tile;
  };
  // A buffer lies in an argument, in the workspace, or nowhere if it is empty or in a tile.
  struct Place {
    ParameterId argument = kNone;
    std::optional<int64_t> workspace_offset;
  };

  std::vector<ColumnGroup> groups;
  // By buffer.
  std::vector<Place> places;
  std::vector<Geometry> geometry;
  int64_t workspace_bytes = 0;
  // What each thread needs besides.
  int64_t tile_bytes = 0;
};

// Fails with OUT_OF_RANGE if the call would write outside a buffer, or is sure to read outside one.
//
// Requires: `arguments` come from Bind(), and `regions` from EvaluateRegions(). The result
// refers to `plan`.
absl::StatusOr<Launch> PrepareLaunch(const v1::Plan& plan, const Signature& signature,
                                     absl::Span<const Argument> arguments,
                                     absl::Span<const Region> regions);

// Where each buffer starts. The empty ones get `spare`, which holds one element of any type.
std::vector<char*> Addresses(const Launch& launch, absl::Span<const Argument> arguments,
                             char* workspace, void* spare);

}  // namespace stencild::runtime

#endif  // STENCILD_RUNTIME_LAUNCH_H_

// Turns the launch plan of an artifact into the ranges, copies and addresses of one call.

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

// Everything that a platform needs to run one call. It depends on the addresses and shapes of the
// arrays, on the entries of the tables and on the bounds, but not on the values of the fields.
struct Launch {
  struct Kernel {
    // The position of the kernel among those of all the plan's statements.
    int index = 0;
    const v1::Plan::Kernel* entry = nullptr;
    // The range of each parallel loop, followed by that of the sweep.
    absl::InlinedVector<Interval, kMaxRank> ranges;
  };
  // Copies a buffered result from the workspace to its argument. `from` has no address yet: it lies
  // wherever `buffer` does.
  struct Copy {
    int buffer = 0;
    Array from;
    Array to;
  };
  struct Statement {
    // A kernel appears once for each box that it visits.
    std::vector<Kernel> kernels;
    std::vector<Copy> copies;
  };
  struct ColumnGroup {
    // A statement of the plan may begin in one column group and end in another.
    std::vector<Statement> statements;
    // How the columns are cut into tiles. Without cuts, each kernel runs on its whole range before
    // the next one starts.
    Cuts cuts;
    // The buffers that cover only one tile, with their offsets in a thread's tile memory. Their
    // geometry describes a tile that starts at index zero.
    std::vector<std::pair<int, int64_t>> in_tile;
  };
  // Where a buffer lies: in an argument or in the workspace. Neither field is set for a buffer that
  // is empty or that lies in tile memory.
  struct Place {
    ParameterId argument = kNone;
    std::optional<int64_t> workspace_offset;
  };

  std::vector<ColumnGroup> column_groups;
  // These two are indexed by buffer.
  std::vector<Place> places;
  std::vector<Geometry> geometry;
  // The index and the value of each formula that is a bound of a region.
  std::vector<std::pair<int, int64_t>> region_bounds;
  int64_t workspace_bytes = 0;
  // The tile memory that each thread needs in addition to the workspace.
  int64_t tile_bytes = 0;
};

// Works out the launch of one call. Fails with OUT_OF_RANGE if the call would write outside an
// array, or is certain to read outside one. The tiles suit `threads`, but any number can run them.
//
// Requires: `arguments` come from Bind(), and `regions` from EvaluateRegions(). The result
// refers to `plan`.
absl::StatusOr<Launch> PrepareLaunch(const v1::Plan& plan, const Signature& signature,
                                     absl::Span<const Argument> arguments,
                                     absl::Span<const Region> regions, int threads = 1);

// Returns the address of each buffer that lies in an argument. All others get `spare`, which must
// hold one element of any type, and is what an empty buffer keeps.
std::vector<char*> Addresses(const Launch& launch, absl::Span<const Argument> arguments,
                             void* spare);

// Sets the addresses of the buffers that lie in the workspace.
void PlaceInWorkspace(const Launch& launch, char* workspace, absl::Span<char*> addresses);

}  // namespace stencild::runtime

#endif  // STENCILD_RUNTIME_LAUNCH_H_

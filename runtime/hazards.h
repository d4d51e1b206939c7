// Finds where the writes of a call could disturb its reads.
//
// A statement behaves as if all its reads came before all its writes. In `a = b[I + 1]` the kernel
// may store straight into `a` only if `a` and `b` are different memory. If the caller passes one
// array for both, the kernel stores into the workspace, and the result is copied to `a` afterwards.
// Only a call knows the addresses and the ranges, so the runtime decides this and not the compiler.

#ifndef STENCILD_RUNTIME_HAZARDS_H_
#define STENCILD_RUNTIME_HAZARDS_H_

#include <vector>

#include "absl/types/span.h"
#include "runtime/regions.h"
#include "stencild/base/array.h"
#include "stencild/v1/artifact.pb.h"

namespace stencild::runtime {

// Returns the results of `statement` that must be buffered in the workspace until its kernels have
// finished. These are the results that could overwrite something still to be read, and those that
// overlap another result.
std::vector<int> ResultsToBuffer(const v1::Plan& plan, const v1::Plan::Statement& statement,
                                 absl::Span<const Argument> arguments,
                                 absl::Span<const Region> regions);

// Returns whether the tiles of a column group can run in any order. That holds if each tile uses
// the memory that the kernels write only in its own columns, through whichever parameter. `kernels`
// are the members of the column group, and belong to `statements`.
bool TilesAreIndependent(const v1::Plan& plan,
                         absl::Span<const v1::Plan::Statement* const> statements,
                         absl::Span<const v1::Plan::Kernel* const> kernels,
                         absl::Span<const Argument> arguments, absl::Span<const Region> regions);

}  // namespace stencild::runtime

#endif  // STENCILD_RUNTIME_HAZARDS_H_

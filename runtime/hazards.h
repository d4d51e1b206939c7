// All reads of a statement precede all its writes, even where they meet in memory. Whether they do
// depends on the addresses and ranges of a call, so it is settled here and not in the compiler.

#ifndef STENCILD_RUNTIME_HAZARDS_H_
#define STENCILD_RUNTIME_HAZARDS_H_

#include <vector>

#include "absl/types/span.h"
#include "runtime/regions.h"
#include "stencild/base/array.h"
#include "stencild/v1/artifact.pb.h"

namespace stencild::runtime {

// The results of `statement` that must wait in the workspace until its kernels have finished: those
// that could overwrite what is still to be read, and those that overlap another result.
std::vector<int> ResultsToStage(const v1::Plan& plan, const v1::Plan::Statement& statement,
                                absl::Span<const Argument> arguments,
                                absl::Span<const Region> regions);

// Whether `kernels`, which belong to `statements` and are one column group, leave each other's
// tiles alone: all memory that they write is used only in its own columns, under whatever name.
bool TilesAreIndependent(const v1::Plan& plan,
                         absl::Span<const v1::Plan::Statement* const> statements,
                         absl::Span<const v1::Plan::Kernel* const> kernels,
                         absl::Span<const Argument> arguments, absl::Span<const Region> regions);

}  // namespace stencild::runtime

#endif  // STENCILD_RUNTIME_HAZARDS_H_

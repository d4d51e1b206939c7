// Builds one kernel that does the work of several, which are called its members. A member takes a
// temporary of another from a register, and the temporary is stored only if other kernels load it.
//
// If a member is a scan, all members run inside its sweep. A value that is needed at a later level
// travels there in a carry. A member whose value is needed at a level ahead runs that far ahead.
//
//   Before:  for i, k:            t[i, k] = exp(a[i, k])
//            for i, k in order:   s[i, k] = carry + t[i, k + 1] - t[i, k]
//            for i, k:            out[i, k] = 2 * s[i, k]
//   After:   for i, k in order:   ahead = exp(a[i, k + 1])
//                                 here = carry of `ahead`
//                                 s = (carry of `s`, or 0 at the scan's first level) + ahead - here
//                                 if [i, k] is in the domain of `out`: out[i, k] = 2 * s
//
// The kernel visits the points of all its members, so here it starts one level early. Each store
// tests whether its buffer has the point, and each scan starts at its own first level. What a
// member computes outside its region is never used, and cannot fault, because any load is safe.

#ifndef STENCILD_COMPILER_LOOPS_JOIN_KERNELS_H_
#define STENCILD_COMPILER_LOOPS_JOIN_KERNELS_H_

#include <optional>
#include <set>

#include "absl/types/span.h"
#include "compiler/loops/loops.h"

namespace stencild::compiler {

// Returns nothing if the members' loops do not match, if one loads a temporary of another outside
// its column or too many levels away, if one would overwrite an argument before another has loaded
// it, or if they store to no region or to too many. `kept` are the temporaries that other kernels
// load. The kernel's new regions and formulas are appended to `plan`.
//
// Requires: the members belong to one statement and are in the order in which they run.
std::optional<Kernel> JoinKernels(absl::Span<const Kernel* const> members,
                                  const std::set<BufferId>& kept, v1::Plan& plan);

}  // namespace stencild::compiler

#endif  // STENCILD_COMPILER_LOOPS_JOIN_KERNELS_H_

// Finds a finite range on which to store a value that is read through a dynamic offset.
//
// Such a value may be demanded at any index. Without a range it cannot be stored, so it is computed
// again for each offset, and a chain of offsets grows exponentially. But the value only varies near
// the buffers that it reads. For an `a` that holds the levels [0, n):
//
//   Value                          Outside the range, it is      Stored on
//   a + a[K + 1]                   unspecified                   [0, n - 1)
//   where(land, a, 0)              the same at every level       [-1, n + 1), with clamped loads
//   f64(index(K))                  different at every level      nothing
//   concat_where(K < top, a, 0)    the same beyond `top`         nothing, as `top` may be far away
//
// The bounds are formulas, since only a call knows the buffers.

#ifndef STENCILD_COMPILER_GRAPH_STORED_RANGES_H_
#define STENCILD_COMPILER_GRAPH_STORED_RANGES_H_

#include "compiler/graph/domains.h"
#include "stencild/ir/program.h"

namespace stencild::compiler {

// Fills in each node's `stored_ranges`. In checking mode every load clamps, because the shadow of
// an unspecified value must still report the fault.
Domains FindStoredRanges(const ir::Program& program, Domains domains, bool check_reads);

}  // namespace stencild::compiler

#endif  // STENCILD_COMPILER_GRAPH_STORED_RANGES_H_

// Keeps a GPU from fetching memory that a concat_where or a store's guard will discard.
//
//   Before:  out[i, k] = select(k < 20, a[i, k], b[i, k])
//   After:   out[i, k] = select(k < 20, a[select(k < 20, i, 0), k], b[select(k < 20, 0, i), k])
//
// A load that is not needed goes to index 0, which all threads share and so find in the cache.
// Unlike a branch, this lets a thread have all its loads in flight at once. Conditions on data are
// left to branches.h, since the load would have to wait for that data.

#ifndef STENCILD_COMPILER_LOOPS_REDIRECT_LOADS_H_
#define STENCILD_COMPILER_LOOPS_REDIRECT_LOADS_H_

#include "compiler/loops/loops.h"

namespace stencild::compiler {

// The loads no longer look pointwise afterwards, so call this only after BuildPlan().
// Requires: `kernel` has no branches.
Kernel RedirectLoads(Kernel kernel);

}  // namespace stencild::compiler

#endif  // STENCILD_COMPILER_LOOPS_REDIRECT_LOADS_H_

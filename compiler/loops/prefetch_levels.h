// Makes a scan load each level's inputs while it computes the level before.
//
//   Before:  for k in order:  s = carry / a[k] + b[k]
//   After:   x = a[first]; y = b[first]
//            for k in order:  next_x = a[k + 1]; next_y = b[k + 1]
//                             s = carry / x + y
//                             x = next_x; y = next_y
//
// A GPU's compiler moves each load down to its first use, and no load moves up past a division. A
// thread would therefore wait for memory several times at each level. A load whose value is carried
// to the next level has no use that it could move to.

#ifndef STENCILD_COMPILER_LOOPS_PREFETCH_LEVELS_H_
#define STENCILD_COMPILER_LOOPS_PREFETCH_LEVELS_H_

#include "compiler/loops/loops.h"

namespace stencild::compiler {

// `start` and `stop` are the formulas of the sweep's range. Loads whose coordinates or whose need
// depend on data stay where they are. Requires: `kernel` is a scan without branches.
Kernel PrefetchLevels(Kernel kernel, FormulaId start, FormulaId stop);

}  // namespace stencild::compiler

#endif  // STENCILD_COMPILER_LOOPS_PREFETCH_LEVELS_H_

// Finds the conditions under which each instruction of a kernel's innermost loop is needed.
//
//   Code:    x = a + b; e = exp(x); l = log(x); out = select(c, e, l)
//   Scopes:  `e` is needed where c holds, `l` where it does not, and the others everywhere

#ifndef STENCILD_COMPILER_LOOPS_SCOPES_H_
#define STENCILD_COMPILER_LOOPS_SCOPES_H_

#include <vector>

#include "compiler/loops/loops.h"

namespace stencild::compiler {

// The points within the scope `parent` at which `condition` equals `holds`.
struct Scope {
  int parent = kNone;
  Value condition = kNone;
  bool holds = true;
  int depth = 0;
};

struct Scopes {
  // Scope 0 is the whole kernel. Every other scope comes after its parent.
  std::vector<Scope> all;
  // For each instruction, the smallest scope around all its uses.
  std::vector<int> of;
};

Scopes FindScopes(const Kernel& kernel);

// Returns, for each instruction, whether it depends on a load or a carry of the innermost loop. The
// others are known before that loop's data has arrived.
std::vector<bool> DependsOnData(const Kernel& kernel);

}  // namespace stencild::compiler

#endif  // STENCILD_COMPILER_LOOPS_SCOPES_H_

// Finds the conditions under which each instruction of a kernel's innermost loop is needed.
//
//   Code:    x = a + b; e = exp(x); l = log(x); out = select(c, e, l)
//   Scopes:  `e` is needed where c holds, `l` where it does not, and the others everywhere

#ifndef STENCILD_COMPILER_LOOPS_SCOPES_H_
#define STENCILD_COMPILER_LOOPS_SCOPES_H_

#include <cstddef>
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

// A finer answer than that of FindScopes(). A value that only the first and the last level use has
// two small scopes here, and the whole kernel there.
struct Uses {
  std::vector<Scope> all;
  // For each instruction, a few scopes that together contain all its uses.
  std::vector<std::vector<int>> of;
};

// Gives each instruction at most `most` scopes.
Uses FindUses(const Kernel& kernel, size_t most);

// Returns, for each instruction, whether it depends on a load or a carry of the innermost loop. The
// others are known before that loop's data has arrived.
std::vector<bool> DependsOnData(const Kernel& kernel);

}  // namespace stencild::compiler

#endif  // STENCILD_COMPILER_LOOPS_SCOPES_H_

// Finds the conditions that select the edges of a grid, and the vectors that lie between those.
//
//   Before:  for i by 8:  out = select(i < a, west, select(i >= b, east, usual))
//   After:   for i by 8:  if (i >= a && i + 7 < b) out = usual; else ...as before...
//
// A model's stencil may treat a dozen edges and corners specially, and most vectors touch none.

#ifndef STENCILD_BACKENDS_CPU_LOOPS_EDGES_H_
#define STENCILD_BACKENDS_CPU_LOOPS_EDGES_H_

#include <set>

#include "backends/cpu/llvm/module.h"
#include "backends/cpu/memory/memory.h"
#include "compiler/loops/loops.h"

namespace stencild::backends::cpu {

// Returns the conditions of selects that only compare coordinates with bounds, among them the
// vector loop's. It returns none unless the kernel has several, and runs on a three-dimensional
// grid, because a second copy of the loop would not pay otherwise.
std::set<compiler::Value> FindEdges(const compiler::Kernel& kernel);

// Emits, before a vector loop over `range`, a part of it in which a vector may start without
// meeting any of `edges`. That part may be empty.
Range BetweenEdges(Module& module, const compiler::Kernel& kernel,
                   const std::set<compiler::Value>& edges, const Emitted& emitted, Range range,
                   int lanes);

}  // namespace stencild::backends::cpu

#endif  // STENCILD_BACKENDS_CPU_LOOPS_EDGES_H_

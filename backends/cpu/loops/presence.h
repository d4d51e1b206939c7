// Finds the tests of whether a column's neighbours are present, which nearly every column passes.
//
//   Before:  for i: for k by 8:  out = select(table[i, 0] != -1, a[table[i, 0], k], 0)
//   After:   for i: if (table[i, 0] != -1) for k by 8:  out = a[table[i, 0], k]
//                   else ...as before...
//
// A table with a skip value then costs a complete column no more than one without.

#ifndef STENCILD_BACKENDS_CPU_LOOPS_PRESENCE_H_
#define STENCILD_BACKENDS_CPU_LOOPS_PRESENCE_H_

#include <set>

#include "compiler/loops/loops.h"

namespace stencild::backends::cpu {

// Returns the comparisons of a table's entry with a constant that are known before the innermost
// loop, and that the loop uses.
std::set<compiler::Value> FindPresenceTests(const compiler::Kernel& kernel, const v1::Plan& plan);

}  // namespace stencild::backends::cpu

#endif  // STENCILD_BACKENDS_CPU_LOOPS_PRESENCE_H_

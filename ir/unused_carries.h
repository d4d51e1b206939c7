// Removes the carries that no assignment depends on from ranged scans and `while` loops. A front
// end can then make every variable of a loop a carry, without knowing which are read later.
//
//   Before:  let a, b = while (a = x, b = 0) { yield a / 2, b + 1 if a > 1; };  out = a;
//   After:   let a = while (a = x) { yield a / 2 if a > 1; };  out = a;
//
// Other scans keep their carries, because what those read determines the ranges of earlier scans.

#ifndef STENCILD_IR_UNUSED_CARRIES_H_
#define STENCILD_IR_UNUSED_CARRIES_H_

#include "stencild/ir/program.h"

namespace stencild::ir {

// Unused nodes stay in the program and may no longer be valid, and new nodes may follow their
// users. Canonicalize() puts both right.
void DropUnusedCarries(Program& program);

}  // namespace stencild::ir

#endif  // STENCILD_IR_UNUSED_CARRIES_H_

// Turns a product whose only use is a sum or a difference into a fused multiply-add.
//
//   Before:  t = a * b; out = c - t
//   After:   out = multiply_add(-a, b, c)
//
// A sum or difference of two products is left alone. The compiler decides this itself, because a
// code generator might decide differently in two copies of a loop, and equal inputs would then
// round differently from point to point.

#ifndef STENCILD_COMPILER_LOOPS_CONTRACT_H_
#define STENCILD_COMPILER_LOOPS_CONTRACT_H_

#include "compiler/loops/loops.h"

namespace stencild::compiler {

Kernel ContractProducts(Kernel kernel);

}  // namespace stencild::compiler

#endif  // STENCILD_COMPILER_LOOPS_CONTRACT_H_

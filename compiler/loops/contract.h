#ifndef STENCILD_COMPILER_LOOPS_CONTRACT_H_
#define STENCILD_COMPILER_LOOPS_CONTRACT_H_

#include "compiler/loops/loops.h"

namespace stencild::compiler {

// Turns a product whose only use is a sum or a difference into a fused multiply-add. Deciding this
// here, and not leaving it to a code generator, makes every point of a kernel round alike.
Kernel ContractProducts(Kernel kernel);

}  // namespace stencild::compiler

#endif  // STENCILD_COMPILER_LOOPS_CONTRACT_H_

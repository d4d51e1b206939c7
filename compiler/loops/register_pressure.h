// Estimates the registers that a GPU thread needs for a kernel.

#ifndef STENCILD_COMPILER_LOOPS_REGISTER_PRESSURE_H_
#define STENCILD_COMPILER_LOOPS_REGISTER_PRESSURE_H_

#include "compiler/loops/loops.h"

namespace stencild::compiler {

// Returns the largest number of 32-bit registers that hold live values at once, if the instructions
// run in their order. Constants and formulas take none.
int RegisterPressure(const Kernel& kernel);

}  // namespace stencild::compiler

#endif  // STENCILD_COMPILER_LOOPS_REGISTER_PRESSURE_H_

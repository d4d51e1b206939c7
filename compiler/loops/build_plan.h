// Builds the launch plan from the loop IR. This happens once, after the last pass, so no pass has
// to keep the plan's description of a kernel up to date.
//
//   Before:  kernel 0 of statement 0:  for i, k: out[i, k] = a[i, k] + b[i + 1, k]
//   After:   statement 0 { kernel { loops: i, k   pointwise_loads: a   other_loads: b
//                                   stores: out } }

#ifndef STENCILD_COMPILER_LOOPS_BUILD_PLAN_H_
#define STENCILD_COMPILER_LOOPS_BUILD_PLAN_H_

#include "compiler/loops/loops.h"
#include "stencild/v1/artifact.pb.h"

namespace stencild::compiler {

// Returns `program.plan` with the kernels and the column groups added. A GPU backend later gives
// each kernel its grid. Requires: Verify() accepts `program`.
v1::Plan BuildPlan(const LoopProgram& program);

}  // namespace stencild::compiler

#endif  // STENCILD_COMPILER_LOOPS_BUILD_PLAN_H_

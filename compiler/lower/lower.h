// Turns each task of the schedule into a kernel in the loop IR, and adds the buffers and the
// statements to the plan.
//
//   Before:  task 0:  tmp = exp(a)
//            task 1:  out = tmp[K + 1] - tmp
//   After:   kernel 0:  for i, k: store tmp[i, k] = exp(load a[i, k])
//            kernel 1:  for i, k: store out[i, k] = load tmp[i, k + 1] - load tmp[i, k]
//
// A scan becomes a kernel with a sweep. A reduction over a whole domain becomes one reducing kernel
// if the machine can reduce across threads, and otherwise one fold for each dimension.

#ifndef STENCILD_COMPILER_LOWER_LOWER_H_
#define STENCILD_COMPILER_LOWER_LOWER_H_

#include "absl/status/statusor.h"
#include "base/values/layout.h"
#include "compiler/graph/domains.h"
#include "compiler/graph/schedule.h"
#include "compiler/loops/loops.h"
#include "compiler/machine.h"
#include "stencild/ir/program.h"

namespace stencild::compiler {

// Fails with INVALID_ARGUMENT if a kernel would be too large.
absl::StatusOr<LoopProgram> Lower(const ir::Program& program, const Domains& domains,
                                  const FusedProducts& products, const Schedule& schedule,
                                  const Layout& layout, const Machine& machine);

}  // namespace stencild::compiler

#endif  // STENCILD_COMPILER_LOWER_LOWER_H_

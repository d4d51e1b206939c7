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

// Turns each stage into kernels, and completes the plan with their buffers and steps.
absl::StatusOr<LoopProgram> Lower(const ir::Program& program, const Domains& domains,
                                  const Schedule& schedule, const Layout& layout,
                                  const Machine& machine);

}  // namespace stencild::compiler

#endif  // STENCILD_COMPILER_LOWER_LOWER_H_

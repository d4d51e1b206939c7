#ifndef STENCILD_COMPILER_LOWER_H_
#define STENCILD_COMPILER_LOWER_H_

#include "absl/status/statusor.h"
#include "base/layout.h"
#include "compiler/domains.h"
#include "compiler/loops.h"
#include "compiler/schedule.h"
#include "ir/program.h"

namespace stencild::compiler {

// Turns each stage into kernels, and completes the plan with their buffers and steps.
absl::StatusOr<LoopProgram> Lower(const ir::Program& program, const Domains& domains,
                                  const Schedule& schedule, const Layout& layout, bool for_gpu);

}  // namespace stencild::compiler

#endif  // STENCILD_COMPILER_LOWER_H_

#ifndef STENCILD_COMPILER_COMPILE_H_
#define STENCILD_COMPILER_COMPILE_H_

#include "absl/status/statusor.h"
#include "base/layout.h"
#include "compiler/loops.h"
#include "ir/program.h"

namespace stencild::compiler {

struct Options {
  // One entry for each parameter.
  Layout layout;
  bool check_reads = false;
};

// Runs the passes, in order. The result depends on nothing but the arguments.
absl::StatusOr<LoopProgram> Compile(const ir::Program& program, const Options& options);

}  // namespace stencild::compiler

#endif  // STENCILD_COMPILER_COMPILE_H_

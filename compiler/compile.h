#ifndef STENCILD_COMPILER_COMPILE_H_
#define STENCILD_COMPILER_COMPILE_H_

#include "absl/status/statusor.h"
#include "base/values/layout.h"
#include "compiler/graph/schedule.h"
#include "compiler/loops/loops.h"
#include "compiler/trace.h"
#include "stencild/ir/program.h"

namespace stencild::compiler {

struct Options {
  // One entry for each parameter.
  Layout layout;
  bool check_reads = false;
  bool fused_multiply_add = false;
  // For a GPU, each kernel stands alone and has no branches, and a whole-domain reduction is one
  // kernel with a `reduction`. For a CPU, that is a fold for each dimension.
  bool for_gpu = false;
  Fusion fusion;
};

// What a complete variant asks for.
Options OptionsOf(const v1::Variant& variant);

// Runs the passes, in order. The result depends on nothing but the arguments.
absl::StatusOr<LoopProgram> Compile(const ir::Program& program, const Options& options,
                                    Trace trace = {});

}  // namespace stencild::compiler

#endif  // STENCILD_COMPILER_COMPILE_H_

#ifndef STENCILD_COMPILER_COMPILE_H_
#define STENCILD_COMPILER_COMPILE_H_

#include <vector>

#include "absl/status/statusor.h"
#include "base/values/layout.h"
#include "compiler/graph/schedule.h"
#include "compiler/loops/loops.h"
#include "compiler/machine.h"
#include "compiler/trace.h"
#include "stencild/ir/program.h"

namespace stencild::compiler {

struct Options {
  // One entry for each parameter.
  Layout layout;
  bool check_reads = false;
  bool fused_multiply_add = false;
  Machine machine = kCpuMachine;
  Fusion fusion;
};

struct CompiledProgram {
  // Tells the runtime how to launch the kernels.
  v1::Plan plan;
  // The kernels, in the order in which the plan's statements list them.
  std::vector<Kernel> kernels;
};

// Returns the options that `variant` asks for. Requires: its layout has been filled in.
Options OptionsOf(const v1::Variant& variant, const Machine& machine);

// Runs the passes in order, and verifies the loop IR after each pass that makes or changes it.
absl::StatusOr<LoopProgram> RunPasses(const ir::Program& program, const Options& options,
                                      Trace trace = {});

// Runs the passes, and then builds and verifies the launch plan. The result depends on nothing but
// the arguments.
absl::StatusOr<CompiledProgram> Compile(const ir::Program& program, const Options& options,
                                        Trace trace = {});

}  // namespace stencild::compiler

#endif  // STENCILD_COMPILER_COMPILE_H_

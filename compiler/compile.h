// The compiler's entry point: it turns a program into kernels and a plan for launching them.
//
// The passes run in this order, each at most once. Each one's header has an example.
//
//   graph/   DropIdleAssignments   removes `x = x`
//            AddChecks             adds the checks of the checking mode
//            InferDomains          finds where each value is needed
//            FindStoredRanges      bounds the values that are read through a dynamic offset
//            ContractProducts      chooses the fused multiply-adds
//            Fuse                  chooses which values are stored, and by which kernel
//   lower/   Lower                 turns the graph into kernels in the loop IR
//   loops/   MergeKernels          makes one kernel of several that share fields
//            SinkLevels            moves the loop over levels inside the vector loop
//            FindBranches          finds work that can be skipped
//            GroupColumns          chooses which kernels run together, tile by tile
//
// The last four run only if the Machine asks for them. BuildPlan() then writes the launch plan.

#ifndef STENCILD_COMPILER_COMPILE_H_
#define STENCILD_COMPILER_COMPILE_H_

#include <limits>
#include <vector>

#include "absl/status/statusor.h"
#include "base/tuning.h"
#include "base/values/layout.h"
#include "compiler/graph/checks.h"
#include "compiler/graph/schedule.h"
#include "compiler/loops/loops.h"
#include "compiler/machine.h"
#include "compiler/trace.h"
#include "stencild/ir/program.h"

namespace stencild::compiler {

struct Options {
  // The contiguous dimension of each parameter.
  Layout layout;
  Checks checks;
  bool fused_multiply_add = false;
  Machine machine = kCpuMachine;
  Tuning tuning;
  FusionLimits fusion;
  // The highest register pressure that merging may give a kernel.
  int register_budget = std::numeric_limits<int>::max();
};

struct CompiledProgram {
  // Tells the runtime how to launch the kernels.
  v1::Plan plan;
  // The kernels, in the order in which the plan's statements list them.
  std::vector<Kernel> kernels;
};

// Returns the options that `variant` asks for. Requires: its layout has been filled in, and its
// tuning is valid.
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

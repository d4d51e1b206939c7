#include "compiler/compile.h"

#include <algorithm>

#include "base/status.h"
#include "compiler/graph/contract.h"
#include "compiler/graph/domains.h"
#include "compiler/graph/schedule.h"
#include "compiler/graph/simplify.h"
#include "compiler/graph/stored_ranges.h"
#include "compiler/loops/branches.h"
#include "compiler/loops/build_plan.h"
#include "compiler/loops/column_groups.h"
#include "compiler/loops/merge_kernels.h"
#include "compiler/loops/sink_levels.h"
#include "compiler/lower/lower.h"
#include "compiler/print.h"
#include "compiler/verify/verify.h"
#include "stencild/ir/printer.h"

namespace stencild::compiler {
namespace {

// `faults` is a plan with just the fault fields and the faults that the program has so far.
absl::StatusOr<LoopProgram> ToLoops(ir::Program program, v1::Plan faults, const Options& options,
                                    Trace trace) {
  const Machine& machine = options.machine;
  // Lower() makes all `while` loops report through the last parameter.
  if (std::ranges::count(program.nodes, ir::NodeKind::kWhile, &ir::Node::kind) != 0) {
    RETURN_IF_ERROR(program.signature.Add(
        FaultField(program.signature, faults.fault_fields(), ScalarType::kI32)));
    faults.set_fault_fields(faults.fault_fields() + 1);
  }
  Layout layout = options.layout;
  layout.resize(program.signature.parameters.size(), kNone);

  Domains domains = FindStoredRanges(program, InferDomains(program), options.checks.reads);
  domains.plan.MergeFrom(faults);
  trace.Note("domains", [&] { return Print(program, domains); });
  FusedProducts products(program.nodes.size());
  if (options.fused_multiply_add) {
    products = ContractProducts(program, domains, options.checks.finite);
    trace.Note("contract", [&] { return Print(products); });
  }
  const LoopOrder order(program.signature, layout, machine);
  const Schedule schedule = Fuse(program, domains, products, options.fusion, options.tuning,
                                 machine, order.LevelsAreContiguous());
  trace.Note("fuse", [&] { return Print(program, schedule); });

  ASSIGN_OR_RETURN(LoopProgram loops, Lower(program, domains, products, schedule, layout, machine));
  const auto finish = [&](absl::string_view pass) {
    trace.Note(pass, [&] { return Print(program, loops); });
    absl::Status status = Verify(loops, program.signature);
    if (status.ok()) return status;
    return Annotate(status, absl::StrCat("a fault in stencild's pass '", pass, "'"));
  };
  RETURN_IF_ERROR(finish("lower"));
  if (machine.merges_all_kernels ||
      !(machine.strided_scan_loads_are_slow && order.LevelsAreContiguous())) {
    const Merging merging =
        machine.merges_all_kernels ? Merging::kAll : Merging::kScanWithItsConsumer;
    loops = MergeKernels(std::move(loops), program.signature, merging, options.register_budget);
    RETURN_IF_ERROR(finish("merge"));
  }
  if (machine.gathers_lane_by_lane) {
    loops = SinkLevels(std::move(loops), program.signature, options.tuning);
    RETURN_IF_ERROR(finish("sink"));
  }
  if (machine.skips_unneeded_work) {
    for (Kernel& kernel : loops.kernels) kernel = FindBranches(std::move(kernel), machine);
    RETURN_IF_ERROR(finish("branch"));
  }
  if (machine.runs_column_groups) {
    loops = GroupColumns(std::move(loops), program.signature, order, options.tuning);
    RETURN_IF_ERROR(finish("group"));
  }
  return loops;
}

// Renumbers the plan's nodes from those of the checked program to those of the original, which is
// the one that the client has.
void RestoreNodes(const CheckedProgram& checked, v1::Plan& plan) {
  const auto restore = [&](auto& entry) { entry.set_node(checked.origins[entry.node()]); };
  for (v1::Plan::Region& region : *plan.mutable_regions()) {
    if (region.has_node()) restore(region);
  }
  for (v1::Plan::Statement& statement : *plan.mutable_statements()) {
    for (v1::Plan::Read& read : *statement.mutable_reads()) restore(read);
  }
  for (v1::Plan::Buffer& buffer : *plan.mutable_buffers()) {
    if (buffer.kind() != v1::Plan::Buffer::ARGUMENT) restore(buffer);
  }
  for (v1::Plan::Fault& fault : *plan.mutable_faults()) {
    if (fault.endless()) restore(fault);
  }
}

}  // namespace

Options OptionsOf(const v1::Variant& variant, const Machine& machine) {
  return {.layout = {variant.layout().begin(), variant.layout().end()},
          .checks = {.reads = variant.check_reads(), .finite = variant.check_finite()},
          .fused_multiply_add = !variant.disable_fused_multiply_add(),
          .machine = machine,
          .tuning = ParseTuning(variant.tuning()).value()};
}

absl::StatusOr<LoopProgram> RunPasses(const ir::Program& program, const Options& options,
                                      Trace trace) {
  const ir::Program simplified = DropIdleAssignments(program);
  trace.Note("simplify", [&] { return ir::Print(simplified); });
  if (!options.checks.any()) return ToLoops(simplified, {}, options, trace);

  ASSIGN_OR_RETURN(const CheckedProgram checked, AddChecks(simplified, options.checks));
  trace.Note("check", [&] { return ir::Print(checked.program); });
  v1::Plan faults;
  faults.set_fault_fields(checked.fault_fields);
  faults.mutable_faults()->Add(checked.faults.begin(), checked.faults.end());
  ASSIGN_OR_RETURN(LoopProgram loops, ToLoops(checked.program, faults, options, trace));
  RestoreNodes(checked, loops.plan);
  return loops;
}

absl::StatusOr<CompiledProgram> Compile(const ir::Program& program, const Options& options,
                                        Trace trace) {
  ASSIGN_OR_RETURN(LoopProgram loops, RunPasses(program, options, trace));
  v1::Plan plan = BuildPlan(loops);
  if (const absl::Status status = VerifyPlan(plan, loops); !status.ok()) {
    return Annotate(status, "a fault in stencild's launch plan");
  }
  return CompiledProgram{std::move(plan), std::move(loops.kernels)};
}

}  // namespace stencild::compiler

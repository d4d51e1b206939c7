#include "compiler/compile.h"

#include "base/status.h"
#include "compiler/check_reads.h"
#include "compiler/domains.h"
#include "compiler/lower.h"
#include "compiler/schedule.h"
#include "compiler/simplify.h"

namespace stencild::compiler {
namespace {

absl::StatusOr<LoopProgram> ToLoops(const ir::Program& program, const Layout& layout) {
  const Domains domains = InferDomains(program);
  const Schedule schedule = Fuse(program, domains);
  return Lower(program, domains, schedule, layout);
}

// Enters the faults in the plan, and makes it blame the nodes of the program that the client has.
void ReportTo(const CheckedProgram& checked, v1::Plan& plan) {
  plan.set_fault_fields(checked.fault_fields);
  plan.mutable_faults()->Add(checked.faults.begin(), checked.faults.end());
  const auto restore = [&](auto& entry) { entry.set_node(checked.origins[entry.node()]); };
  for (v1::Plan::Region& region : *plan.mutable_regions()) {
    if (region.has_node()) restore(region);
  }
  for (v1::Plan::Step& step : *plan.mutable_steps()) {
    for (v1::Plan::Read& read : *step.mutable_reads()) restore(read);
    for (const BufferId result : step.results()) restore(*plan.mutable_buffers(result));
  }
}

}  // namespace

absl::StatusOr<LoopProgram> Compile(const ir::Program& program, const Options& options) {
  const ir::Program simplified = DropIdleAssignments(program);
  if (!options.check_reads) return ToLoops(simplified, options.layout);

  ASSIGN_OR_RETURN(const CheckedProgram checked, CheckReads(simplified));
  Layout layout = options.layout;
  layout.resize(checked.program.signature.parameters.size(), kNone);
  ASSIGN_OR_RETURN(LoopProgram loops, ToLoops(checked.program, layout));
  ReportTo(checked, loops.plan);
  return loops;
}

}  // namespace stencild::compiler

#include "tests/in_process.h"

#include <stdexcept>
#include <utility>

#include "backends/compilation.h"
#include "backends/reference/interpreter.h"
#include "base/layout.h"
#include "base/status.h"
#include "ir/parser.h"
#include "ir/proto.h"
#include "runtime/arguments.h"
#include "runtime/cpu/host.h"

namespace stencild {

ir::Program ParseTest(const std::string& text) {
  absl::StatusOr<ir::Program> program = ir::Parse(kTestDimensions + text);
  if (!program.ok()) throw std::runtime_error(program.status().ToString());
  return *std::move(program);
}

absl::StatusOr<std::unique_ptr<runtime::Executable>> Load(const ir::Program& program,
                                                          const Setting& setting,
                                                          absl::Span<const Argument> arguments) {
  v1::Variant variant;
  variant.set_backend(setting.backend);
  variant.set_target(setting.target.empty() ? runtime::cpu::HostTarget() : setting.target);
  variant.set_disable_fused_multiply_add(!setting.fused_multiply_add);
  variant.set_check_reads(setting.check_reads);
  if (!arguments.empty()) {
    for (const DimensionId id : LayoutOf(program.signature, arguments)) variant.add_layout(id);
  }
  ASSIGN_OR_RETURN(const auto compilation, backends::Prepare(ir::ToProto(program), variant));
  ASSIGN_OR_RETURN(const std::string bytes, backends::Compile(compilation));
  ASSIGN_OR_RETURN(v1::Artifact artifact, runtime::ParseArtifact(bytes));
  return runtime::Executable::Load(std::move(artifact));
}

absl::Status RunProgram(const ir::Program& program, const Setting& setting,
                        absl::Span<const Argument> arguments) {
  ASSIGN_OR_RETURN(const std::vector<Argument> bound,
                   runtime::Bind(program.signature, ir::Outputs(program), arguments));
  if (setting.backend == "reference")
    return reference::Interpret(program, bound, setting.check_reads);
  ASSIGN_OR_RETURN(const auto executable, Load(program, setting, bound));
  if (!executable->Accepts(bound)) return absl::InternalError("compiled for another layout");
  return executable->Run(bound);
}

}  // namespace stencild

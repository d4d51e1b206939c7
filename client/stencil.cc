#include "stencild/client/stencil.h"

#include <tuple>
#include <utility>
#include <vector>

#include "base/status.h"
#include "client/stencil_state.h"
#include "client/tuning/tune.h"
#include "client/variant.h"
#include "ir/diagnostic.h"
#include "ir/proto.h"
#include "runtime/arguments.h"
#include "runtime/executable.h"

namespace stencild {

absl::StatusOr<CompileReceipt> CompileOnly(Connection& connection, const ir::Program& program,
                                           const CompileOptions& options) {
  ASSIGN_OR_RETURN(const v1::Variant variant, ToVariant(options, program.signature));
  return connection.Compile(ir::ToProto(program), variant);
}

absl::StatusOr<std::vector<KernelUsage>> FetchKernelUsage(Connection& connection,
                                                          const CompileReceipt& receipt) {
  ASSIGN_OR_RETURN(const std::string bytes, connection.Fetch(receipt.digest));
  ASSIGN_OR_RETURN(const v1::Artifact artifact, runtime::ParseArtifact(bytes));
  std::vector<KernelUsage> kernels;
  for (const v1::CudaCode::Function& function : artifact.cuda().functions()) {
    kernels.push_back({function.symbol(), function.registers(), function.spill_bytes()});
  }
  return kernels;
}

Stencil::Stencil(std::unique_ptr<State> state) : state_(std::move(state)) {}
Stencil::~Stencil() = default;

absl::StatusOr<std::unique_ptr<Stencil>> Stencil::Compile(std::shared_ptr<Connection> connection,
                                                          ir::Program program,
                                                          CompileOptions options) {
  RETURN_IF_ERROR(tuning::CheckOptions(options));
  ASSIGN_OR_RETURN(const v1::Variant variant, ToVariant(options, program.signature));
  auto state = std::make_unique<State>();
  state->connection = std::move(connection);
  state->outputs = ir::Outputs(program);
  state->program = std::move(program);
  state->options = std::move(options);
  ASSIGN_OR_RETURN(std::tie(state->receipt, state->preferred), state->Load(variant));
  return std::unique_ptr<Stencil>(new Stencil(std::move(state)));
}

const ir::Program& Stencil::program() const { return state_->program; }
const CompileReceipt& Stencil::receipt() const { return state_->receipt; }

absl::Status Stencil::Run(absl::Span<const Argument> arguments, Stream stream) {
  const auto run = [&]() -> absl::Status {
    ASSIGN_OR_RETURN(const std::vector<Argument> bound,
                     runtime::Bind(program().signature, state_->outputs, arguments));
    ASSIGN_OR_RETURN(const State::Code* code, state_->CodeFor(bound, stream));
    return profile::Observe(state_->Describe(*code),
                            [&] { return state_->Run(*code, bound, stream); });
  };
  return ir::Diagnose(program(), run());
}

absl::Status Stencil::RunNamed(const std::map<std::string, Argument>& arguments, Stream stream) {
  ASSIGN_OR_RETURN(const std::vector<Argument> ordered,
                   runtime::InParameterOrder(program().signature, arguments));
  return Run(ordered, stream);
}

}  // namespace stencild

#include "stencild/client/stencil.h"

#include <cstdio>
#include <utility>
#include <vector>

#include "absl/strings/str_join.h"
#include "backends/reference/interpreter.h"
#include "base/status.h"
#include "base/text.h"
#include "client/stencil_state.h"
#include "client/variant.h"
#include "ir/diagnostic.h"
#include "ir/proto.h"
#include "runtime/arguments.h"
#include "runtime/cuda/module.h"
#include "runtime/executable.h"

namespace stencild {
namespace {

absl::StatusOr<CompileReceipt> CompileVariant(Connection& connection, const ir::Program& program,
                                              const v1::Variant& variant) {
  return connection.Compile(ir::ToProto(program), variant);
}

absl::StatusOr<v1::Artifact> FetchArtifact(Connection& connection, const CompileReceipt& receipt) {
  ASSIGN_OR_RETURN(const std::string bytes, connection.Fetch(receipt.digest));
  return runtime::ParseArtifact(bytes);
}

bool UsesPtx(const v1::Artifact& artifact) {
  if (!artifact.has_cuda()) return false;
  const absl::StatusOr<runtime::cuda::DeviceInfo> device = runtime::cuda::CurrentDevice();
  return device.ok() && runtime::cuda::NeedsPtx(artifact, *device);
}

std::string DescribeChanges(const Signature& signature, const v1::Variant& from,
                            const v1::Variant& to) {
  constexpr int kMostNamed = 3;
  std::vector<std::string> changes;
  if (to.wide_offsets()) changes.emplace_back("an array spans more than 2^32 elements");
  for (ParameterId id = 0; id < to.layout_size() && changes.size() < kMostNamed; ++id) {
    if (from.layout(id) == to.layout(id) || from.layout(id) == kNone) continue;
    changes.push_back(absl::StrCat("'", signature.parameters[id].name, "' is not contiguous along ",
                                   signature.dimensions[from.layout(id)].name));
  }
  return absl::StrJoin(changes, ", ");
}

}  // namespace

absl::StatusOr<CompileReceipt> CompileOnly(Connection& connection, const ir::Program& program,
                                           const CompileOptions& options) {
  ASSIGN_OR_RETURN(const v1::Variant variant, ToVariant(options, program.signature));
  return CompileVariant(connection, program, variant);
}

absl::StatusOr<std::vector<KernelUsage>> FetchKernelUsage(Connection& connection,
                                                          const CompileReceipt& receipt) {
  ASSIGN_OR_RETURN(const v1::Artifact artifact, FetchArtifact(connection, receipt));
  std::vector<KernelUsage> kernels;
  for (const v1::CudaCode::Function& function : artifact.cuda().functions()) {
    kernels.push_back({function.symbol(), function.registers(), function.spill_bytes()});
  }
  return kernels;
}

absl::Status Stencil::State::Run(const Code& code, absl::Span<const Argument> arguments,
                                 Stream stream) const {
  if (interpreted) return reference::Interpret(*interpreted, arguments, options.check_reads);
  return code.executable->Run(arguments, stream);
}

profile::Binary Stencil::State::Describe(const Code& code) const {
  return {program, interpreted ? v1::Plan::default_instance() : code.executable->plan(),
          code.digest};
}

absl::StatusOr<const Stencil::State::Code*> Stencil::State::CodeFor(
    absl::Span<const Argument> arguments) {
  if (interpreted || preferred.executable->Accepts(arguments)) return &preferred;
  const v1::Variant needed = runtime::VariantFor(variant, program.signature, arguments);
  const std::string key = needed.SerializeAsString();
  {
    const ForkSafeLock lock(mutex);
    if (const auto found = others.find(key); found != others.end()) return &found->second;
  }
  // The lock is not held while compiling. If several threads get here, the daemon compiles once for
  // all of them.
  ASSIGN_OR_RETURN(const CompileReceipt other, CompileVariant(*connection, program, needed));
  ASSIGN_OR_RETURN(v1::Artifact artifact, FetchArtifact(*connection, other));
  ASSIGN_OR_RETURN(auto executable, runtime::Executable::Load(std::move(artifact), program.name));
  if (!other.cache_hit) {
    options.log(absl::StrCat("compiled '", program.name, "' for another layout, since ",
                             DescribeChanges(program.signature, variant, needed)));
  }
  const ForkSafeLock lock(mutex);
  return &others.try_emplace(key, Code{other.digest, std::move(executable)}).first->second;
}

Stencil::Stencil(std::unique_ptr<State> state) : state_(std::move(state)) {}
Stencil::~Stencil() = default;

absl::StatusOr<std::unique_ptr<Stencil>> Stencil::Compile(std::shared_ptr<Connection> connection,
                                                          ir::Program program,
                                                          CompileOptions options) {
  if (!options.log) {
    options.log = [](const std::string& text) {
      std::fprintf(stderr, "stencild: %s\n", Printable(text).c_str());
    };
  }
  auto state = std::make_unique<State>();
  ASSIGN_OR_RETURN(state->receipt, CompileOnly(*connection, program, options));
  ASSIGN_OR_RETURN(v1::Artifact artifact, FetchArtifact(*connection, state->receipt));
  state->variant = artifact.variant();
  state->preferred.digest = state->receipt.digest;
  if (artifact.has_program()) {
    ASSIGN_OR_RETURN(state->interpreted, ir::FromProto(artifact.program()));
  } else {
    const bool uses_ptx = UsesPtx(artifact);
    ASSIGN_OR_RETURN(state->preferred.executable,
                     runtime::Executable::Load(std::move(artifact), program.name));
    if (uses_ptx) {
      options.log(absl::StrCat("the driver will compile the PTX of '", program.name,
                               "', since its code for ", state->variant.target(),
                               " does not run on this GPU"));
    }
  }
  state->connection = std::move(connection);
  state->outputs = ir::Outputs(program);
  state->program = std::move(program);
  state->options = std::move(options);
  return std::unique_ptr<Stencil>(new Stencil(std::move(state)));
}

const ir::Program& Stencil::program() const { return state_->program; }
const CompileReceipt& Stencil::receipt() const { return state_->receipt; }

absl::Status Stencil::Run(absl::Span<const Argument> arguments, Stream stream) {
  const auto run = [&]() -> absl::Status {
    ASSIGN_OR_RETURN(const std::vector<Argument> bound,
                     runtime::Bind(program().signature, state_->outputs, arguments));
    ASSIGN_OR_RETURN(const State::Code* code, state_->CodeFor(bound));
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

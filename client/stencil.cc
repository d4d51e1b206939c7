#include "client/stencil.h"

#include <cstdio>
#include <utility>
#include <vector>

#include "absl/strings/str_join.h"
#include "absl/synchronization/mutex.h"
#include "backends/reference/interpreter.h"
#include "base/layout.h"
#include "base/status.h"
#include "ir/diagnostic.h"
#include "ir/proto.h"
#include "proto/conversions.h"
#include "runtime/arguments.h"
#include "runtime/executable.h"
#include "runtime/host.h"

namespace stencild {
namespace {

Layout PreferredLayout(const ir::Program& program, const CompileOptions& options) {
  return options.contiguous == Contiguous::kVertical ? VerticalLayout(program.signature)
                                                     : HorizontalLayout(program.signature);
}

absl::StatusOr<CompileReceipt> CompileFor(const Layout& layout, Connection& connection,
                                          const ir::Program& program,
                                          const CompileOptions& options) {
  v1::Variant variant;
  variant.set_backend(options.backend);
  variant.set_target(options.target.empty() && options.backend == "cpu" ? runtime::HostTarget()
                                                                        : options.target);
  variant.set_abi_version(kAbiVersion);
  variant.mutable_layout()->Add(layout.begin(), layout.end());
  variant.set_disable_fused_multiply_add(!options.fused_multiply_add);
  variant.set_check_reads(options.check_reads);
  return connection.Compile(ir::ToProto(program), variant);
}

absl::StatusOr<v1::Artifact> FetchArtifact(Connection& connection, const CompileReceipt& receipt) {
  ASSIGN_OR_RETURN(const std::string bytes, connection.Fetch(receipt.digest));
  return runtime::ParseArtifact(bytes);
}

std::string DescribeChanges(const Signature& signature, const Layout& from, const Layout& to) {
  constexpr int kMostNamed = 3;
  std::vector<std::string> changes;
  for (ParameterId id = 0; id < to.size(); ++id) {
    if (from[id] == to[id] || from[id] == kNone) continue;
    changes.push_back(absl::StrCat("'", signature.parameters[id].name, "' is not contiguous along ",
                                   signature.dimensions[from[id]].name));
    if (changes.size() == kMostNamed) break;
  }
  return absl::StrJoin(changes, ", ");
}

}  // namespace

absl::StatusOr<CompileReceipt> CompileOnly(Connection& connection, const ir::Program& program,
                                           const CompileOptions& options) {
  return CompileFor(PreferredLayout(program, options), connection, program, options);
}

struct Stencil::State {
  absl::Status Run(absl::Span<const Argument> arguments);
  absl::StatusOr<runtime::Executable*> ExecutableFor(absl::Span<const Argument> arguments);

  std::shared_ptr<Connection> connection;
  ir::Program program;
  CompileOptions options;
  std::vector<ParameterId> outputs;
  CompileReceipt receipt;

  // One of these is the artifact of `receipt`.
  std::optional<ir::Program> interpreted;
  std::unique_ptr<runtime::Executable> preferred;

  absl::Mutex mutex;
  std::map<Layout, std::unique_ptr<runtime::Executable>> others ABSL_GUARDED_BY(mutex);
};

absl::Status Stencil::State::Run(absl::Span<const Argument> arguments) {
  ASSIGN_OR_RETURN(const std::vector<Argument> bound,
                   runtime::Bind(program.signature, outputs, arguments));
  if (interpreted) return reference::Interpret(*interpreted, bound, options.check_reads);
  ASSIGN_OR_RETURN(runtime::Executable * executable, ExecutableFor(bound));
  return executable->Run(bound);
}

absl::StatusOr<runtime::Executable*> Stencil::State::ExecutableFor(
    absl::Span<const Argument> arguments) {
  if (preferred->Accepts(arguments)) return preferred.get();
  const Layout layout = LayoutOf(program.signature, arguments);
  {
    const absl::MutexLock lock(&mutex);
    if (const auto found = others.find(layout); found != others.end()) return found->second.get();
  }
  // The lock is not held meanwhile. The daemon makes threads that race here share a compilation.
  ASSIGN_OR_RETURN(const CompileReceipt other, CompileFor(layout, *connection, program, options));
  ASSIGN_OR_RETURN(v1::Artifact artifact, FetchArtifact(*connection, other));
  ASSIGN_OR_RETURN(auto executable, runtime::Executable::Load(std::move(artifact)));
  if (!other.cache_hit) {
    options.log(absl::StrCat(
        "compiled '", program.name, "' for another layout, since ",
        DescribeChanges(program.signature, PreferredLayout(program, options), layout)));
  }
  const absl::MutexLock lock(&mutex);
  return others.try_emplace(layout, std::move(executable)).first->second.get();
}

Stencil::Stencil(std::unique_ptr<State> state) : state_(std::move(state)) {}
Stencil::~Stencil() = default;

absl::StatusOr<std::unique_ptr<Stencil>> Stencil::Compile(std::shared_ptr<Connection> connection,
                                                          ir::Program program,
                                                          CompileOptions options) {
  if (!options.log) {
    options.log = [](const std::string& text) {
      std::fprintf(stderr, "stencild: %s\n", text.c_str());
    };
  }
  auto state = std::make_unique<State>();
  ASSIGN_OR_RETURN(state->receipt, CompileOnly(*connection, program, options));
  ASSIGN_OR_RETURN(v1::Artifact artifact, FetchArtifact(*connection, state->receipt));
  if (artifact.has_program()) {
    ASSIGN_OR_RETURN(state->interpreted, ir::FromProto(artifact.program()));
  } else {
    ASSIGN_OR_RETURN(state->preferred, runtime::Executable::Load(std::move(artifact)));
  }
  state->connection = std::move(connection);
  state->outputs = ir::Outputs(program);
  state->program = std::move(program);
  state->options = std::move(options);
  return std::unique_ptr<Stencil>(new Stencil(std::move(state)));
}

const ir::Program& Stencil::program() const { return state_->program; }
const CompileReceipt& Stencil::receipt() const { return state_->receipt; }

absl::Status Stencil::Run(absl::Span<const Argument> arguments) {
  return ir::Diagnose(program(), state_->Run(arguments));
}

absl::Status Stencil::RunNamed(const std::map<std::string, Argument>& arguments) {
  const Signature& signature = program().signature;
  for (const auto& [name, argument] : arguments) {
    if (signature.FindParameter(name) == kNone)
      return Invalid("there is no parameter '", name, "'");
  }
  std::vector<Argument> ordered;
  for (const Parameter& parameter : signature.parameters) {
    const auto found = arguments.find(parameter.name);
    if (found == arguments.end()) return Invalid("the argument '", parameter.name, "' is missing");
    ordered.push_back(found->second);
  }
  return Run(ordered);
}

}  // namespace stencild

#include "backends/compilation.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_join.h"
#include "backends/backend.h"
#include "backends/cpu/cpu.h"
#include "backends/cuda/cuda.h"
#include "backends/fingerprint.h"
#include "backends/sycl/sycl.h"
#include "backends/unknown_fields.h"
#include "base/sha256.h"
#include "base/status.h"
#include "base/values/layout.h"
#include "ir/canonical.h"
#include "ir/proto.h"
#include "proto/conversions.h"
#include "stencild/ir/printer.h"

namespace stencild::backends {
namespace {

// Users share artifacts, so the program's name and its source locations are removed.
v1::Program ToAnonymousProto(const ir::Program& program) {
  v1::Program message = ir::ToProto(program);
  message.clear_name();
  message.clear_files();
  message.clear_locations();
  for (v1::Statement& statement : *message.mutable_statements()) statement.clear_location();
  return message;
}

// The reference backend's artifact is the IR itself.
absl::Status PackProgram(const ir::Program& program, v1::Artifact& artifact,
                         compiler::Trace /*trace*/) {
  *artifact.mutable_program() = ToAnonymousProto(program);
  return absl::OkStatus();
}

absl::StatusOr<Toolchain> InterpreterToolchain() { return Toolchain{STENCILD_VERSION, {"any"}}; }

const std::vector<Backend>& Backends() {
  static const auto* const backends = new std::vector<Backend>{
#if STENCILD_CPU
      cpu::CpuBackend(),
#endif
      cuda::CudaBackend(),
      sycl::SyclBackend(),
      {.name = "reference", .toolchain = InterpreterToolchain, .compile = PackProgram},
  };
  return *backends;
}

absl::StatusOr<const Backend*> FindBackend(const std::string& name) {
  std::vector<std::string> names;
  for (const Backend& backend : Backends()) {
    if (backend.name == name) return &backend;
    names.push_back(backend.name);
  }
  return Invalid("there is no backend '", name.substr(0, kMaxNameBytes), "'; choose from ",
                 absl::StrJoin(names, ", "));
}

absl::StatusOr<std::string> ChooseTarget(const Backend& backend, const Toolchain& toolchain,
                                         const std::string& target) {
  if (target.empty() && toolchain.targets.size() == 1) return toolchain.targets[0];
  if (std::ranges::count(toolchain.targets, target) != 0) return target;
  if (backend.serves_unlisted != nullptr && backend.serves_unlisted(target)) return target;
  return Invalid("the backend '", backend.name, "' has no target '",
                 target.substr(0, kMaxNameBytes), "'; choose from ",
                 absl::StrJoin(toolchain.targets, ", "));
}

absl::Status CheckLaunchOptions(const Backend& backend, const v1::Variant& variant) {
  if (variant.simd_attribute() && !backend.takes_simd_attribute) {
    std::vector<std::string> names;
    for (const Backend& other : Backends()) {
      if (other.takes_simd_attribute) names.push_back(other.name);
    }
    return Invalid("the SIMD attribute is for the backend '", absl::StrJoin(names, "' or '"),
                   "' alone");
  }
  if (backend.check_work_group != nullptr) return backend.check_work_group(variant);
  if (variant.work_group().empty() && variant.simd_width() == 0 && !variant.wide_offsets()) {
    return absl::OkStatus();
  }
  return Invalid("a work group, a SIMD width and wide offsets are for GPUs, and the backend '",
                 backend.name, "' takes none of them");
}

absl::StatusOr<Layout> ChooseLayout(const Backend& backend, const Signature& signature,
                                    const v1::Variant& variant) {
  if (variant.layout().empty()) return DefaultLayout(signature, backend.default_layout);
  Layout layout(variant.layout().begin(), variant.layout().end());
  if (layout.size() != signature.parameters.size()) {
    return Invalid("the layout has ", layout.size(), " entries but the program has ",
                   signature.parameters.size(), " parameters");
  }
  for (ParameterId id = 0; id < layout.size(); ++id) {
    const Parameter& parameter = signature.parameters[id];
    if (layout[id] == kNone) continue;
    if (std::ranges::count(parameter.dimensions, layout[id]) == 0 ||
        signature.dimensions[layout[id]].kind == DimensionKind::kLocal) {
      return Invalid("the layout of '", parameter.name,
                     "' must be one of its horizontal or vertical dimensions, or -1");
    }
  }
  return layout;
}

// The key covers the whole serialised variant, so a new field is part of it without a change here.
// Protobuf does not promise that equal messages have equal bytes in all its versions. A difference
// could only cause a cache miss, since different variants never have equal bytes.
std::string Key(const ir::Program& program, const v1::Variant& variant,
                const Toolchain& toolchain) {
  const std::string options = variant.SerializeAsString();
  return Sha256(absl::StrCat(CompilerFingerprint(), "\n", toolchain.version, "\n", options.size(),
                             "\n", options, ir::Encode(program)));
}

absl::StatusOr<v1::Artifact> MakeArtifact(const Compilation& compilation, compiler::Trace trace) {
  v1::Artifact artifact = ArtifactHeader(compilation);
  ASSIGN_OR_RETURN(const Backend* backend, FindBackend(compilation.variant.backend()));
  trace.Note("input", [&] { return ir::Print(compilation.program); });
  RETURN_IF_ERROR(backend->compile(compilation.program, artifact, trace));
  return artifact;
}

}  // namespace

std::vector<BackendInfo> ListBackends() {
  std::vector<BackendInfo> list;
  for (const Backend& backend : Backends()) {
    if (const absl::StatusOr<Toolchain> toolchain = backend.toolchain(); toolchain.ok()) {
      list.push_back({backend.name, toolchain->version, toolchain->targets});
    } else {
      list.push_back(
          {.name = backend.name, .unavailable = std::string(toolchain.status().message())});
    }
  }
  return list;
}

absl::StatusOr<Compilation> Prepare(const v1::Program& program, const v1::Variant& variant) {
  if (variant.abi_version() != 0 && variant.abi_version() != kAbiVersion) {
    return absl::FailedPreconditionError(
        absl::StrCat("the client's runtime has ABI ", variant.abi_version(), " but the daemon has ",
                     kAbiVersion, "; upgrade the older of the two"));
  }
  ASSIGN_OR_RETURN(const Backend* backend, FindBackend(variant.backend()));
  // An unknown field is an option of a later version, which this daemon would silently ignore.
  if (HasUnknownFields(variant)) {
    return absl::FailedPreconditionError("the request has options that this daemon is too old for");
  }
  if (variant.check_finite() && backend->compile == PackProgram) {
    return Invalid("the backend '", backend->name,
                   "' cannot check for NaNs and infinities; use 'cpu'");
  }
  Compilation compilation{.variant = variant};
  compilation.variant.set_abi_version(kAbiVersion);
  RETURN_IF_ERROR(CheckLaunchOptions(*backend, variant));
  ASSIGN_OR_RETURN(const Tuning tuning, ParseTuning(variant.tuning(), backend->hardware));
  compilation.variant.set_tuning(tuning == Tuning() ? "" : ToString(tuning));
  ASSIGN_OR_RETURN(const Toolchain toolchain, backend->toolchain());
  ASSIGN_OR_RETURN(*compilation.variant.mutable_target(),
                   ChooseTarget(*backend, toolchain, variant.target()));
  ASSIGN_OR_RETURN(compilation.program, ir::FromProto(program));
  ASSIGN_OR_RETURN(const Layout layout,
                   ChooseLayout(*backend, compilation.program.signature, variant));
  compilation.variant.mutable_layout()->Assign(layout.begin(), layout.end());
  compilation.toolchain_version = toolchain.version;
  compilation.key = Key(compilation.program, compilation.variant, toolchain);
  return compilation;
}

v1::Artifact ArtifactHeader(const Compilation& compilation) {
  v1::Artifact artifact;
  artifact.set_format_version(kArtifactFormatVersion);
  *artifact.mutable_variant() = compilation.variant;
  *artifact.mutable_signature() = ToProto(compilation.program.signature);
  for (const ParameterId id : ir::Outputs(compilation.program)) artifact.add_outputs(id);
  v1::Source& source = *artifact.mutable_source();
  source.set_program(ToAnonymousProto(compilation.program).SerializeAsString());
  source.set_compiler(CompilerFingerprint());
  source.set_toolchain(compilation.toolchain_version);
  return artifact;
}

absl::StatusOr<std::string> Compile(const Compilation& compilation) {
  ASSIGN_OR_RETURN(const v1::Artifact artifact, MakeArtifact(compilation, {}));
  return artifact.SerializeAsString();
}

absl::StatusOr<std::string> PrintStage(const Compilation& compilation, const std::string& stage) {
  compiler::Listing listing;
  listing.wanted = stage;
  const absl::Status compiled = MakeArtifact(compilation, compiler::Trace(listing)).status();
  // The text is returned even if a later stage has failed, since it may show why.
  if (std::ranges::count(listing.stages, stage) != 0) return std::move(listing.text);
  RETURN_IF_ERROR(compiled);
  return Invalid("this compilation has no stage '", stage, "'; choose from ",
                 absl::StrJoin(listing.stages, ", "));
}

}  // namespace stencild::backends

#include "runtime/executable.h"

#include <algorithm>

#include "base/abi/gpu.h"
#include "base/status.h"
#include "base/values/layout.h"
#include "proto/conversions.h"
#include "runtime/faults.h"
#include "runtime/platform.h"
#include "runtime/view.h"

namespace stencild::runtime {
namespace {

bool HasNarrowOffsets(const std::string& backend) {
  const Platform* platform = FindPlatform(backend);
  return platform != nullptr && platform->narrow_offsets;
}

bool NeedWideOffsets(absl::Span<const Argument> arguments) {
  return std::ranges::any_of(arguments, [](const Argument& argument) {
    const auto* array = std::get_if<Array>(&argument);
    return array != nullptr && !array->empty() &&
           Bytes(*array).size() > gpu::kMostNarrowElements * SizeOf(array->type);
  });
}

class UnpreparedCall final : public PreparedCall {
 public:
  UnpreparedCall(Executable& executable, std::vector<Argument> arguments)
      : executable_(executable), arguments_(std::move(arguments)) {}

  absl::Status Run(Stream stream) override { return executable_.Run(arguments_, stream); }

 private:
  Executable& executable_;
  const std::vector<Argument> arguments_;
};

}  // namespace

absl::StatusOr<v1::Artifact> ParseArtifact(const std::string& bytes) {
  v1::Artifact artifact;
  if (!artifact.ParseFromString(bytes) || artifact.format_version() == 0) {
    return absl::DataLossError("this is not a stencild artifact, or it is damaged");
  }
  if (artifact.format_version() > kArtifactFormatVersion) {
    return absl::FailedPreconditionError(
        absl::StrCat("the artifact has format ", artifact.format_version(),
                     " but this client knows only ", kArtifactFormatVersion, "; upgrade it"));
  }
  return artifact;
}

v1::Variant VariantFor(v1::Variant variant, const Signature& signature,
                       absl::Span<const Argument> arguments) {
  const Layout layout = LayoutOf(signature, arguments);
  variant.mutable_layout()->Assign(layout.begin(), layout.end());
  variant.set_wide_offsets(HasNarrowOffsets(variant.backend()) && NeedWideOffsets(arguments));
  return variant;
}

absl::StatusOr<std::unique_ptr<Executable>> Executable::Load(v1::Artifact artifact,
                                                             const std::string& name) {
  const v1::Variant& variant = artifact.variant();
  if (variant.abi_version() != kAbiVersion) {
    return absl::FailedPreconditionError(absl::StrCat(
        "the artifact has ABI ", variant.abi_version(), " but this runtime has ", kAbiVersion));
  }
  const Platform* platform = FindPlatform(variant.backend());
  if (platform == nullptr || platform->load == nullptr) {
    return absl::FailedPreconditionError(
        absl::StrCat("this client cannot load code of the backend '", variant.backend(), "'"));
  }
  ASSIGN_OR_RETURN(Signature signature, FromProto(artifact.signature()));
  artifact.clear_source();
  return platform->load(std::move(artifact), std::move(signature), name);
}

Executable::Executable(v1::Artifact artifact, Signature signature)
    : artifact_(std::move(artifact)),
      signature_(std::move(signature)),
      narrow_offsets_(HasNarrowOffsets(artifact_.variant().backend()) &&
                      !artifact_.variant().wide_offsets()) {
  for (const v1::Plan::Buffer& buffer : plan().buffers()) {
    if (buffer.kind() == v1::Plan::Buffer::TEMPORARY || !buffer.has_contiguous()) continue;
    const auto axis = std::ranges::find(buffer.dimensions(), buffer.contiguous());
    contiguous_axes_.emplace_back(buffer.parameter(), axis - buffer.dimensions().begin());
  }
}

bool Executable::Accepts(absl::Span<const Argument> arguments) const {
  if (narrow_offsets_ && NeedWideOffsets(arguments)) return false;
  return std::ranges::all_of(contiguous_axes_, [&](const auto& required) {
    const auto& array = std::get<Array>(arguments[required.first]);
    return IsContiguous(array, array.axes[required.second]);
  });
}

absl::Status Executable::Run(absl::Span<const Argument> arguments, Stream stream) {
  std::vector<int64_t> faults(plan().fault_fields());
  RETURN_IF_ERROR(Execute(arguments, stream, absl::MakeSpan(faults)));
  return ReportFaults(plan(), signature_, arguments, faults);
}

absl::StatusOr<std::unique_ptr<PreparedCall>> Executable::Prepare(std::vector<Argument> arguments,
                                                                  Stream stream) {
  bool can_prepare = plan().fault_fields() == 0;
  for (ParameterId id = 0; id < arguments.size(); ++id) {
    // The entries of a table without an id may change at any time.
    if (signature_.parameters[id].kind != ParameterKind::kTable) continue;
    can_prepare &= std::get<Array>(arguments[id]).contents_id != 0;
  }
  if (can_prepare) {
    ASSIGN_OR_RETURN(std::unique_ptr<PreparedCall> prepared, PrepareKernels(arguments, stream));
    if (prepared != nullptr) return prepared;
  }
  return std::make_unique<UnpreparedCall>(*this, std::move(arguments));
}

std::vector<Argument> Executable::ForChecking(absl::Span<const Argument> arguments,
                                              int64_t* faults) const {
  std::vector<Argument> extended(arguments.begin(), arguments.end());
  for (Argument& argument : extended) {
    auto* array = std::get_if<Array>(&argument);
    if (array != nullptr && artifact_.variant().check_reads()) array->contents_id = 0;
  }
  Array field;
  for (int i = 0; i < plan().fault_fields(); ++i) {
    field.data = faults + i;
    field.type = TypeOfFaultField(plan(), signature_, i);
    extended.emplace_back(field);
  }
  return extended;
}

}  // namespace stencild::runtime

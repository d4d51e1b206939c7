#include "runtime/executable.h"

#include <algorithm>
#include <cstdlib>
#include <set>

#include "base/access_error.h"
#include "base/layout.h"
#include "base/status.h"
#include "proto/conversions.h"
#include "runtime/formulas.h"
#include "runtime/host.h"
#include "runtime/threads.h"
#include "runtime/view.h"

namespace stencild::runtime {
namespace {

// A model calls a program with a few sets of buffers in turn, as its time levels swap.
constexpr size_t kRememberedLaunches = 32;

// Memory for temporaries. All programs on a thread share it, and it is never zeroed or shrunk.
absl::StatusOr<char*> Workspace(int64_t bytes) {
  thread_local std::unique_ptr<char, decltype(&std::free)> memory(nullptr, std::free);
  thread_local int64_t capacity = 0;
  if (bytes > capacity) {
    memory.reset();
    memory.reset(static_cast<char*>(std::aligned_alloc(64, bytes)));
    capacity = memory != nullptr ? bytes : 0;
  }
  if (bytes > capacity) {
    return absl::ResourceExhaustedError(
        absl::StrCat("cannot allocate ", bytes >> 20, " MiB for temporary fields"));
  }
  return memory.get();
}

std::vector<char*> Addresses(const Launch& launch, absl::Span<const Argument> arguments,
                             char* workspace) {
  static uint64_t element_of_empty_buffers = 0;
  std::vector<char*> addresses;
  addresses.reserve(launch.places.size());
  for (const auto& [argument, offset] : launch.places) {
    void* address = &element_of_empty_buffers;
    if (argument != kNone) address = std::get<Array>(arguments[argument]).data;
    if (offset) address = workspace + *offset;
    addresses.push_back(static_cast<char*>(address));
  }
  return addresses;
}

std::vector<int> RegionFormulas(const v1::Plan& plan) {
  using Recipe = v1::Plan::Region;
  std::set<int> formulas;
  for (const Recipe& recipe : plan.regions()) {
    const Recipe::Kind kind = recipe.kind();
    if (kind == Recipe::WHEN) formulas.insert(recipe.condition());
    if (kind == Recipe::INSIDE || kind == Recipe::OUTSIDE || kind == Recipe::SET) {
      formulas.insert({recipe.start(), recipe.stop()});
    }
  }
  return {formulas.begin(), formulas.end()};
}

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

absl::StatusOr<std::unique_ptr<Executable>> Executable::Load(v1::Artifact artifact) {
  const v1::Variant& variant = artifact.variant();
  if (variant.abi_version() != kAbiVersion) {
    return absl::FailedPreconditionError(absl::StrCat(
        "the artifact has ABI ", variant.abi_version(), " but this runtime has ", kAbiVersion));
  }
  if (!HostRuns(variant.target())) {
    return absl::FailedPreconditionError(absl::StrCat("this processor cannot run code for ",
                                                      variant.target(), "; use ", HostTarget()));
  }
  std::unique_ptr<Executable> executable(new Executable);
  const v1::Plan& plan = executable->plan_ = std::move(*artifact.mutable_plan());
  ASSIGN_OR_RETURN(executable->signature_, FromProto(artifact.signature()));
  ASSIGN_OR_RETURN(executable->code_, SharedObject::Load(artifact.code()));
  for (const v1::Plan::Step& step : plan.steps()) {
    for (const v1::Plan::Kernel& kernel : step.kernels()) {
      ASSIGN_OR_RETURN(void* address, executable->code_.Find(kernel.symbol()));
      executable->kernels_.push_back(reinterpret_cast<KernelFunction>(address));
    }
  }
  executable->region_formulas_ = RegionFormulas(plan);
  for (const v1::Plan::Buffer& buffer : plan.buffers()) {
    if (buffer.kind() == v1::Plan::Buffer::TEMPORARY || !buffer.has_contiguous()) continue;
    const auto axis = std::ranges::find(buffer.dimensions(), buffer.contiguous());
    executable->contiguous_axes_.emplace_back(buffer.parameter(),
                                              axis - buffer.dimensions().begin());
  }
  return executable;
}

bool Executable::Accepts(absl::Span<const Argument> arguments) const {
  return std::ranges::all_of(contiguous_axes_, [&](const auto& required) {
    const auto& array = std::get<Array>(arguments[required.first]);
    return IsContiguous(array, array.axes[required.second]);
  });
}

absl::Status Executable::Run(absl::Span<const Argument> arguments) {
  return plan_.fault_fields() == 0 ? RunPlan(arguments) : RunChecked(arguments);
}

absl::Status Executable::RunChecked(absl::Span<const Argument> arguments) {
  std::vector<int32_t> faults(plan_.fault_fields());
  std::vector<Argument> extended(arguments.begin(), arguments.end());
  Array field{.type = ScalarType::kI32};
  for (int32_t& fault : faults) {
    field.data = &fault;
    extended.emplace_back(field);
  }
  RETURN_IF_ERROR(RunPlan(extended));
  const auto met = std::ranges::find_if(faults, [](int32_t fault) { return fault > 0; });
  if (met == faults.end()) return absl::OkStatus();
  const v1::Plan::Fault& fault = plan_.faults(*met - 1);
  const auto error = fault.missing_neighbour() ? UsedMissingNeighbour : UsedValueFromOutside;
  return Blame(error(signature_, fault.parameter()), fault.node());
}

absl::Status Executable::RunPlan(absl::Span<const Argument> arguments) {
  const std::vector<Scalar> formulas = EvaluateFormulas(plan_, arguments);
  ASSIGN_OR_RETURN(const std::shared_ptr<const Launch> launch, FindLaunch(arguments, formulas));
  ASSIGN_OR_RETURN(char* workspace, Workspace(launch->workspace_bytes));
  const std::vector<char*> addresses = Addresses(*launch, arguments, workspace);
  std::vector<uint64_t> bits(formulas.size());
  std::ranges::transform(formulas, bits.begin(), &Scalar::bits);

  for (const Launch::Step& step : launch->steps) {
    for (const Launch::Kernel& kernel : step.kernels) {
      ParallelFor(kernel.ranges, kernel.parallel_loops, kernel.cost,
                  [&](absl::Span<const Interval> piece) {
                    kernels_[kernel.index](addresses.data(), launch->geometry.data(), bits.data(),
                                           piece.data());
                  });
    }
    for (const Launch::Copy& copy : step.copies) {
      Array from = copy.from;
      from.data = addresses[copy.buffer];
      Copy(from, copy.to);
    }
  }
  return absl::OkStatus();
}

// There is no key if a table might have changed unseen. The checking mode assumes that it has.
std::optional<Executable::LaunchKey> Executable::KeyOf(absl::Span<const Argument> arguments,
                                                       absl::Span<const Scalar> formulas) const {
  if (plan_.fault_fields() != 0) return std::nullopt;
  LaunchKey key;
  key.reserve(region_formulas_.size() + 8 * arguments.size());
  for (const int formula : region_formulas_) key.push_back(formulas[formula].bits());
  for (ParameterId id = 0; id < arguments.size(); ++id) {
    const auto* array = std::get_if<Array>(&arguments[id]);
    if (array == nullptr) continue;
    if (signature_.parameters[id].kind == ParameterKind::kTable) {
      if (array->contents_id == 0) return std::nullopt;
      key.push_back(array->contents_id);
    }
    key.push_back(reinterpret_cast<intptr_t>(array->data));
    for (const Axis& axis : array->axes)
      key.insert(key.end(), {axis.start, axis.size, axis.stride});
  }
  return key;
}

absl::StatusOr<std::shared_ptr<const Launch>> Executable::FindLaunch(
    absl::Span<const Argument> arguments, absl::Span<const Scalar> formulas) {
  std::optional<LaunchKey> key = KeyOf(arguments, formulas);
  if (key) {
    const absl::MutexLock lock(&mutex_);
    const auto found =
        std::ranges::find_if(launches_, [&](const auto& entry) { return entry.first == *key; });
    if (found != launches_.end()) {
      launches_.splice(launches_.begin(), launches_, found);
      return found->second;
    }
  }
  ASSIGN_OR_RETURN(Launch planned, PlanLaunch(plan_, signature_, arguments, formulas));
  auto launch = std::make_shared<const Launch>(std::move(planned));
  if (key) {
    const absl::MutexLock lock(&mutex_);
    launches_.emplace_front(*std::move(key), launch);
    if (launches_.size() > kRememberedLaunches) launches_.pop_back();
  }
  return launch;
}

}  // namespace stencild::runtime

#include "runtime/cuda/executable.h"

#include <algorithm>
#include <map>
#include <optional>

#include "absl/synchronization/mutex.h"
#include "base/status.h"
#include "runtime/cuda/device.h"
#include "runtime/cuda/host_tables.h"
#include "runtime/cuda/kernels.h"
#include "runtime/formulas.h"
#include "runtime/gpu_parameters.h"
#include "runtime/launch.h"
#include "runtime/launch_cache.h"

namespace stencild::runtime::cuda {
namespace {

bool HasElements(const Argument& argument) {
  const auto* array = std::get_if<Array>(&argument);
  return array != nullptr && !array->empty();
}

absl::StatusOr<int> OrdinalOf(const Parameter& parameter, const Argument& array) {
  ASSIGN_OR_RETURN(const std::optional<int> ordinal, DeviceHolding(std::get<Array>(array).data));
  if (ordinal) return *ordinal;
  return Invalid("'", parameter.name,
                 "' is in host memory, but the backend 'cuda' takes only arrays on a GPU");
}

// The device of the first array that has elements, or else the current one. Every call asks, since
// memory that is freed on one device may come back at the same address on another.
absl::StatusOr<const Device*> DeviceOf(const Signature& signature,
                                       absl::Span<const Argument> arguments) {
  const auto first = std::ranges::find_if(arguments, HasElements) - arguments.begin();
  if (first == arguments.size()) {
    ASSIGN_OR_RETURN(const DeviceInfo current, CurrentDevice());
    return Device::Get(current.ordinal);
  }
  ASSIGN_OR_RETURN(const int ordinal, OrdinalOf(signature.parameters[first], arguments[first]));
  return Device::Get(ordinal);
}

absl::Status CheckAllAreOn(const Device& device, const Signature& signature,
                           absl::Span<const Argument> arguments) {
  const auto first = std::ranges::find_if(arguments, HasElements) - arguments.begin();
  for (auto id = first + 1; id < signature.parameters.size(); ++id) {
    if (!HasElements(arguments[id])) continue;
    ASSIGN_OR_RETURN(const int ordinal, OrdinalOf(signature.parameters[id], arguments[id]));
    if (ordinal == device.info().ordinal) continue;
    return Invalid("'", signature.parameters[id].name, "' is on GPU ", ordinal, ", but '",
                   signature.parameters[first].name, "' is on GPU ", device.info().ordinal);
  }
  return absl::OkStatus();
}

class CudaExecutable final : public Executable {
 public:
  CudaExecutable(v1::Artifact artifact, Signature signature)
      : Executable(std::move(artifact), std::move(signature)) {}

 private:
  struct OnDevice {
    OnDevice(std::unique_ptr<Kernels> kernels, const v1::Plan& plan, const Signature& signature)
        : kernels(std::move(kernels)), launches(plan, signature) {}

    const std::unique_ptr<Kernels> kernels;
    LaunchCache launches;
  };

  absl::Status Execute(absl::Span<const Argument> arguments, Stream stream,
                       absl::Span<int32_t> faults) override {
    ASSIGN_OR_RETURN(const Device* device, DeviceOf(signature(), arguments));
    if (faults.empty()) return Enqueue(*device, arguments, stream);
    const auto bytes = static_cast<int64_t>(faults.size() * sizeof(int32_t));
    ASSIGN_OR_RETURN(const Memory fields, device->Allocate(bytes));
    RETURN_IF_ERROR(device->Zero(fields.get(), bytes, stream));
    absl::Status status =
        Enqueue(*device, ForChecking(arguments, reinterpret_cast<int32_t*>(fields.get())), stream);
    status.Update(device->Download(faults.data(), fields.get(), bytes, stream));
    return status;
  }

  absl::Status Enqueue(const Device& device, absl::Span<const Argument> arguments, Stream stream) {
    ASSIGN_OR_RETURN(OnDevice* const loaded, LoadOnto(device));
    const std::vector<Scalar> formulas = EvaluateFormulas(plan(), arguments);
    ASSIGN_OR_RETURN(const auto launch, loaded->launches.FindOr(arguments, formulas, [&] {
      return Plan(device, arguments, formulas, stream);
    }));
    return loaded->kernels->Enqueue(*launch, arguments, formulas, stream);
  }

  absl::StatusOr<Launch> Plan(const Device& device, absl::Span<const Argument> arguments,
                              absl::Span<const Scalar> formulas, Stream stream) const {
    RETURN_IF_ERROR(CheckAllAreOn(device, signature(), arguments));
    ASSIGN_OR_RETURN(const HostTables host, DownloadTables(device, signature(), arguments, stream));
    ASSIGN_OR_RETURN(Launch launch,
                     PlanLaunch(plan(), signature(), arguments,
                                EvaluateRegions(plan(), signature(), host.arguments, formulas)));
    const auto is_wide = [](const Geometry& buffer) {
      return SpanOf(buffer) > gpu::kMostNarrowElements;
    };
    if (!artifact().variant().wide_offsets() && std::ranges::any_of(launch.geometry, is_wide)) {
      return absl::ResourceExhaustedError(
          "a temporary field would have more than 2^32 elements, and so more than any argument; do "
          "a table's entries or a shift reach far beyond the fields?");
    }
    return launch;
  }

  absl::StatusOr<OnDevice*> LoadOnto(const Device& device) {
    const absl::MutexLock lock(&mutex_);
    if (const auto found = loaded_.find(&device); found != loaded_.end()) return &found->second;
    ASSIGN_OR_RETURN(auto kernels, Kernels::Load(artifact(), device));
    return &loaded_.try_emplace(&device, std::move(kernels), plan(), signature()).first->second;
  }

  absl::Mutex mutex_;
  std::map<const Device*, OnDevice> loaded_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace

absl::StatusOr<std::unique_ptr<Executable>> Load(v1::Artifact artifact, Signature signature) {
  ASSIGN_OR_RETURN(const std::vector<DeviceInfo> devices, ListDevices());
  const auto runs = [&](const DeviceInfo& device) { return CheckRunsOn(artifact, device).ok(); };
  if (std::ranges::none_of(devices, runs)) return CheckRunsOn(artifact, devices[0]);
  return std::make_unique<CudaExecutable>(std::move(artifact), std::move(signature));
}

}  // namespace stencild::runtime::cuda

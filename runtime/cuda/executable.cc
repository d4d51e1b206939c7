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

// The one device that holds all the arrays, or the current one if they are all empty.
absl::StatusOr<const Device*> DeviceOf(const Signature& signature,
                                       absl::Span<const Argument> arguments) {
  std::optional<int> ordinal;
  absl::string_view first;
  for (ParameterId id = 0; id < signature.parameters.size(); ++id) {
    const auto* array = std::get_if<Array>(&arguments[id]);
    if (array == nullptr || array->empty()) continue;
    const std::string& name = signature.parameters[id].name;
    ASSIGN_OR_RETURN(const std::optional<int> holder, DeviceHolding(array->data));
    if (!holder) {
      return Invalid("'", name,
                     "' is in host memory, but the backend 'cuda' takes only arrays on a GPU");
    }
    if (ordinal && holder != ordinal) {
      return Invalid("'", name, "' is on GPU ", *holder, ", but '", first, "' is on GPU ",
                     *ordinal);
    }
    if (!ordinal) first = name;
    ordinal = holder;
  }
  if (ordinal) return Device::Get(*ordinal);
  ASSIGN_OR_RETURN(const DeviceInfo current, CurrentDevice());
  return Device::Get(current.ordinal);
}

class CudaExecutable final : public Executable {
 public:
  CudaExecutable(v1::Artifact artifact, Signature signature)
      : Executable(std::move(artifact), std::move(signature)),
        launches_(plan(), this->signature()) {}

 private:
  struct Planned {
    Launch launch;
    const Kernels* kernels = nullptr;
  };

  absl::Status Execute(absl::Span<const Argument> arguments, Stream stream,
                       absl::Span<int32_t> faults) override {
    if (faults.empty()) return Enqueue(arguments, stream);
    const auto bytes = static_cast<int64_t>(faults.size() * sizeof(int32_t));
    ASSIGN_OR_RETURN(const Device* device, DeviceOf(signature(), arguments));
    ASSIGN_OR_RETURN(const Memory fields, device->Allocate(bytes));
    RETURN_IF_ERROR(device->Zero(fields.get(), bytes, stream));
    absl::Status status =
        Enqueue(WithFaultFields(arguments, reinterpret_cast<int32_t*>(fields.get())), stream);
    status.Update(device->Download(faults.data(), fields.get(), bytes, stream));
    return status;
  }

  absl::Status Enqueue(absl::Span<const Argument> arguments, Stream stream) {
    const std::vector<Scalar> formulas = EvaluateFormulas(plan(), arguments);
    ASSIGN_OR_RETURN(const auto planned, launches_.FindOr(arguments, formulas, [&] {
      return Plan(arguments, formulas, stream);
    }));
    return planned->kernels->Enqueue(planned->launch, arguments, formulas, stream);
  }

  absl::StatusOr<Planned> Plan(absl::Span<const Argument> arguments,
                               absl::Span<const Scalar> formulas, Stream stream) {
    ASSIGN_OR_RETURN(const Device* device, DeviceOf(signature(), arguments));
    ASSIGN_OR_RETURN(const Kernels* kernels, KernelsOn(*device));
    ASSIGN_OR_RETURN(const HostTables host,
                     DownloadTables(*device, signature(), arguments, stream));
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
    return Planned{std::move(launch), kernels};
  }

  absl::StatusOr<const Kernels*> KernelsOn(const Device& device) {
    const absl::MutexLock lock(&mutex_);
    std::unique_ptr<Kernels>& kernels = kernels_[device.info().ordinal];
    if (kernels == nullptr) {
      ASSIGN_OR_RETURN(kernels, Kernels::Load(artifact(), device));
    }
    return kernels.get();
  }

  absl::Mutex mutex_;
  // By the device's ordinal.
  std::map<int, std::unique_ptr<Kernels>> kernels_ ABSL_GUARDED_BY(mutex_);
  LaunchCache<Planned> launches_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Executable>> Load(v1::Artifact artifact, Signature signature) {
  ASSIGN_OR_RETURN(const std::vector<DeviceInfo> devices, ListDevices());
  const auto runs = [&](const DeviceInfo& device) { return CheckRunsOn(artifact, device).ok(); };
  if (std::ranges::none_of(devices, runs)) return CheckRunsOn(artifact, devices[0]);
  return std::make_unique<CudaExecutable>(std::move(artifact), std::move(signature));
}

}  // namespace stencild::runtime::cuda

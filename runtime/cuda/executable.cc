#include "runtime/cuda/executable.h"

#include <algorithm>
#include <optional>

#include "base/status.h"
#include "runtime/cuda/device.h"
#include "runtime/cuda/module.h"
#include "runtime/gpu/executable.h"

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

class CudaExecutable final : public GpuExecutable {
 public:
  CudaExecutable(v1::Artifact artifact, Signature signature)
      : GpuExecutable(std::move(artifact), std::move(signature)) {}

 private:
  absl::Status Execute(absl::Span<const Argument> arguments, Stream stream,
                       absl::Span<int64_t> faults) override {
    // Memory that is freed on one device may come back at the same address on another, so the
    // answer cannot be cached.
    ASSIGN_OR_RETURN(const Device* device, DeviceOf(signature(), arguments));
    return ExecuteOn(*device, arguments, stream, faults);
  }

  absl::StatusOr<std::unique_ptr<PreparedCall>> PrepareKernels(absl::Span<const Argument> arguments,
                                                               Stream stream) override {
    ASSIGN_OR_RETURN(const Device* device, DeviceOf(signature(), arguments));
    return PrepareOn(*device, arguments, stream);
  }

  absl::Status CheckPlaces(absl::Span<const Argument> arguments) const override {
    const Parameter* first = nullptr;
    int wanted = 0;
    for (ParameterId id = 0; id < signature().parameters.size(); ++id) {
      if (!HasElements(arguments[id])) continue;
      const Parameter& parameter = signature().parameters[id];
      ASSIGN_OR_RETURN(const int ordinal, OrdinalOf(parameter, arguments[id]));
      if (first == nullptr) {
        first = &parameter;
        wanted = ordinal;
      } else if (ordinal != wanted) {
        return Invalid("'", parameter.name, "' is on GPU ", ordinal, ", but '", first->name,
                       "' is on GPU ", wanted);
      }
    }
    return absl::OkStatus();
  }
};

}  // namespace

absl::StatusOr<const Device*> DeviceOf(const Signature& signature,
                                       absl::Span<const Argument> arguments) {
  const auto first = std::ranges::find_if(arguments, HasElements) - arguments.begin();
  if (first == arguments.size()) return Device::Current();
  ASSIGN_OR_RETURN(const int ordinal, OrdinalOf(signature.parameters[first], arguments[first]));
  return Device::Get(ordinal);
}

absl::StatusOr<std::unique_ptr<Executable>> Load(v1::Artifact artifact, Signature signature,
                                                 const std::string& /*name*/) {
  ASSIGN_OR_RETURN(const std::vector<DeviceInfo> devices, ListDevices());
  const auto runs = [&](const DeviceInfo& device) { return CheckRunsOn(artifact, device).ok(); };
  if (std::ranges::none_of(devices, runs)) return CheckRunsOn(artifact, devices[0]);
  return std::make_unique<CudaExecutable>(std::move(artifact), std::move(signature));
}

}  // namespace stencild::runtime::cuda

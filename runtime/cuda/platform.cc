#include "runtime/cuda/platform.h"

#include <dlfcn.h>

#include "base/status.h"
#include "runtime/cuda/device.h"
#include "runtime/cuda/driver.h"
#include "runtime/cuda/executable.h"

namespace stencild::runtime::cuda {
namespace {

std::string TargetOf(const DeviceInfo& device) { return absl::StrCat("sm_", device.architecture); }

absl::StatusOr<std::string> TargetOfCurrentDevice() {
  const absl::StatusOr<DeviceInfo> device = CurrentDevice();
  if (device.ok()) return TargetOf(*device);
  return absl::Status(
      device.status().code(),
      absl::StrCat(device.status().message(),
                   "; to compile for another machine, name a target such as sm_90"));
}

// The driver starts its threads on the first call into it. A failure to load is reported then too.
absl::Status OpenDriverLibrary(const std::string& /*code*/) {
  dlopen(DriverPath(), RTLD_LAZY | RTLD_LOCAL);
  return absl::OkStatus();
}

absl::StatusOr<std::vector<DeviceDescription>> DescribeDevices() {
  ASSIGN_OR_RETURN(const std::vector<DeviceInfo> devices, ListDevices());
  std::vector<DeviceDescription> descriptions;
  for (const DeviceInfo& device : devices) {
    descriptions.push_back({device.name, TargetOf(device), device.memory_bytes});
  }
  return descriptions;
}

absl::StatusOr<const GpuDevice*> OpenDevice(std::optional<int> ordinal) {
  return ordinal ? Device::Get(*ordinal) : Device::Current();
}

absl::StatusOr<const GpuDevice*> OpenForCall(const Signature& signature,
                                             absl::Span<const Argument> arguments,
                                             Stream /*stream*/) {
  return DeviceOf(signature, arguments);
}

absl::StatusOr<std::string> NameOfCurrentDevice() {
  ASSIGN_OR_RETURN(const DeviceInfo device, CurrentDevice());
  return device.name;
}

constexpr DeviceAccess kDevices = {.load_driver = OpenDriverLibrary,
                                   .list = DescribeDevices,
                                   .open = OpenDevice,
                                   .open_for_call = OpenForCall};

}  // namespace

Platform CudaPlatform() {
  return {.name = "cuda",
          .default_layout = Contiguous::kHorizontal,
          .narrow_offsets = true,
          .takes_cuda_arrays = true,
          .default_target = TargetOfCurrentDevice,
          .describe_default_device = NameOfCurrentDevice,
          .load = Load,
          .devices = &kDevices};
}

}  // namespace stencild::runtime::cuda

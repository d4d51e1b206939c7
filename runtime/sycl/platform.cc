#include "runtime/sycl/platform.h"

#include "base/status.h"
#include "runtime/sycl/device.h"
#include "runtime/sycl/executable.h"

namespace stencild::runtime::sycl {
namespace {

absl::StatusOr<std::vector<DeviceDescription>> DescribeDevices() {
  ASSIGN_OR_RETURN(const std::vector<DeviceInfo> devices, ListDevices());
  std::vector<DeviceDescription> descriptions;
  for (const DeviceInfo& device : devices) {
    descriptions.push_back({.name = device.name,
                            .target = "generic",
                            .memory_bytes = device.memory_bytes,
                            .preferred_to_host = device.is_gpu && device.has_f64});
  }
  return descriptions;
}

absl::StatusOr<const GpuDevice*> OpenDevice(std::optional<int> ordinal) {
  return Device::Get(ordinal.value_or(Device::kDefault));
}

absl::StatusOr<const GpuDevice*> OpenForCall(const Signature& /*signature*/,
                                             absl::Span<const Argument> /*arguments*/,
                                             Stream stream) {
  return stream == Stream() ? Device::Get(Device::kDefault) : Device::Of(stream);
}

absl::StatusOr<std::string> NameOfDefaultDevice() {
  ASSIGN_OR_RETURN(const Device* device, Device::Get(Device::kDefault));
  return device->info().name;
}

constexpr DeviceAccess kDevices = {.driver_in_artifact = true,
                                   .any_vendor = true,
                                   .load_driver = LoadCode,
                                   .list = DescribeDevices,
                                   .open = OpenDevice,
                                   .open_for_call = OpenForCall};

}  // namespace

Platform SyclPlatform() {
  return {.name = "sycl",
          .default_layout = Contiguous::kHorizontal,
          .narrow_offsets = true,
          .describe_default_device = NameOfDefaultDevice,
          .load = Load,
          .devices = &kDevices};
}

}  // namespace stencild::runtime::sycl

#include "server/jobs/devices/devices.h"

#include <omp.h>

#include <string>
#include <utility>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "base/status.h"
#include "runtime/cpu/host.h"
#include "runtime/cuda/device.h"
#include "server/jobs/message_parts.h"

namespace stencild::server {

v1::ListDevicesResponse FindDevices(int64_t cpu_capacity) {
  v1::ListDevicesResponse found;
  const absl::StatusOr<std::vector<runtime::cuda::DeviceInfo>> gpus = runtime::cuda::ListDevices();
  for (const auto& gpu : gpus.value_or(std::vector<runtime::cuda::DeviceInfo>())) {
    v1::Device& device = *found.add_devices();
    device.set_id(absl::StrCat("cuda:", gpu.ordinal));
    device.set_description(gpu.name);
    device.set_backend("cuda");
    device.set_target(absl::StrCat("sm_", gpu.architecture));
    device.set_capacity_bytes(gpu.memory_bytes);
  }
  found.set_no_gpu_reason(std::string(gpus.status().message()));
  v1::Device& cpu = *found.add_devices();
  const int threads = omp_get_max_threads();
  cpu.set_id(kCpuId);
  cpu.set_description(absl::StrCat("CPU, ", threads, threads == 1 ? " thread" : " threads"));
  cpu.set_backend("cpu");
  cpu.set_target(runtime::cpu::HostTarget());
  cpu.set_capacity_bytes(cpu_capacity);
  return found;
}

v1::ListDevicesResponse WithSycl(v1::ListDevicesResponse list,
                                 const absl::StatusOr<wire::SyclSurvey>& sycl) {
  if (!sycl.ok()) {
    list.set_no_sycl_reason(std::string(sycl.status().message()));
    return list;
  }
  auto& devices = *list.mutable_devices();
  v1::Device cpu = *devices.rbegin();
  devices.RemoveLast();
  devices.MergeFrom(sycl->gpus());
  if (!devices.empty()) list.clear_no_gpu_reason();
  devices.Add(std::move(cpu));
  devices.MergeFrom(sycl->others());
  return list;
}

absl::StatusOr<v1::Device> DeviceNamed(const v1::ListDevicesResponse& list, const std::string& id) {
  std::vector<std::string> ids;
  for (const v1::Device& device : list.devices()) {
    if (device.id() == id) return device;
    ids.push_back(device.id());
  }
  const std::string& reason = OrdinalIn("sycl", id) ? list.no_sycl_reason() : list.no_gpu_reason();
  return Invalid("there is no device ", Quoted(id), "; choose from ", absl::StrJoin(ids, ", "),
                 reason.empty() ? "" : " (" + reason + ")");
}

std::optional<int> OrdinalIn(absl::string_view backend, absl::string_view device_id) {
  int ordinal = 0;
  if (absl::ConsumePrefix(&device_id, absl::StrCat(backend, ":")) &&
      absl::SimpleAtoi(device_id, &ordinal)) {
    return ordinal;
  }
  return std::nullopt;
}

}  // namespace stencild::server

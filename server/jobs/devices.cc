#include "server/jobs/devices.h"

#include <omp.h>

#include <string>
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

v1::ListDevicesResponse FindDevices(int64_t cpu_capacity,
                                    const absl::StatusOr<wire::SyclSurvey>& sycl) {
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
  if (sycl.ok()) found.mutable_devices()->MergeFrom(sycl->gpus());
  if (found.devices().empty()) {
    found.set_no_gpu_reason(absl::StrCat(gpus.status().message(), sycl.ok() ? "" : "; with SYCL, ",
                                         sycl.status().message()));
  }
  v1::Device& cpu = *found.add_devices();
  const int threads = omp_get_max_threads();
  cpu.set_id(kCpuId);
  cpu.set_description(absl::StrCat("CPU, ", threads, threads == 1 ? " thread" : " threads"));
  cpu.set_backend("cpu");
  cpu.set_target(runtime::cpu::HostTarget());
  cpu.set_capacity_bytes(cpu_capacity);
  if (sycl.ok()) found.mutable_devices()->MergeFrom(sycl->others());
  return found;
}

absl::StatusOr<v1::Device> DeviceNamed(const v1::ListDevicesResponse& list, const std::string& id) {
  std::vector<std::string> ids;
  for (const v1::Device& device : list.devices()) {
    if (device.id() == id) return device;
    ids.push_back(device.id());
  }
  const std::string& reason = list.no_gpu_reason();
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

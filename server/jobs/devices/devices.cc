#include "server/jobs/devices/devices.h"

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "base/status.h"
#include "runtime/cpu/host.h"
#include "runtime/cpu/platform.h"
#include "server/jobs/message_parts.h"
#include "server/process/worker.h"

namespace stencild::server {

v1::Device ToDevice(const runtime::DeviceId& id, const runtime::DeviceDescription& description) {
  v1::Device device;
  device.set_id(id.ToString());
  device.set_description(description.name);
  device.set_backend(std::string(id.platform->name));
  device.set_target(description.target);
  device.set_capacity_bytes(description.memory_bytes);
  return device;
}

std::string DescribeGpus() {
  v1::ListDevicesResponse found;
  std::vector<std::string> reasons;
  for (const runtime::Platform& platform : runtime::Platforms()) {
    if (platform.devices == nullptr || platform.devices->driver_in_artifact) continue;
    const auto gpus = platform.devices->list();
    if (!gpus.ok()) {
      reasons.emplace_back(gpus.status().message());
      continue;
    }
    for (int ordinal = 0; ordinal < gpus->size(); ++ordinal) {
      *found.add_devices() = ToDevice({&platform, ordinal}, (*gpus)[ordinal]);
    }
  }
  if (found.devices().empty()) found.set_no_gpu_reason(absl::StrJoin(reasons, "; "));
  return found.SerializeAsString();
}

v1::ListDevicesResponse FindDevices(const std::vector<std::string>& command, int64_t cpu_capacity) {
  v1::ListDevicesResponse found;
  const absl::StatusOr<std::unique_ptr<Worker>> worker =
      Worker::Start({.command = command, .time_limit = kTimeToLook, .memory_limit = 0});
  if (!worker.ok()) {
    found.set_no_gpu_reason(absl::StrCat("cannot look for GPUs: ", worker.status().message()));
  } else if (const auto answer = (*worker)->Ask("", {});
             !answer.ok() || !found.ParseFromString(*answer)) {
    found.set_no_gpu_reason("the GPU driver has crashed or hung while it listed its devices");
  }
  found.set_has_job_control(true);
  v1::Device& cpu = *found.add_devices();
  cpu.set_id(runtime::kHost);
  cpu.set_description(runtime::cpu::DescribeHost());
  cpu.set_backend(runtime::kHost);
  cpu.set_target(runtime::cpu::HostTarget());
  cpu.set_capacity_bytes(cpu_capacity);
  return found;
}

v1::ListDevicesResponse WithSycl(v1::ListDevicesResponse list,
                                 const absl::StatusOr<wire::SyclDiscovery>& sycl) {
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
  const std::string& reason =
      runtime::HasDriverInArtifact(id) ? list.no_sycl_reason() : list.no_gpu_reason();
  return Invalid("there is no device ", QuotedName(id), "; choose from ", absl::StrJoin(ids, ", "),
                 reason.empty() ? "" : " (" + reason + ")");
}

}  // namespace stencild::server

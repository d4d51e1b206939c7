// What the daemon can run jobs on.

#ifndef STENCILD_SERVER_JOBS_DEVICES_H_
#define STENCILD_SERVER_JOBS_DEVICES_H_

#include <cstdint>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "stencild/v1/jobs.pb.h"

namespace stencild::server {

// The GPUs and then the CPU, without what changes. It loads the CUDA driver but makes no context.
// Workers are started with exec(), so they inherit nothing of that.
v1::ListDevicesResponse FindDevices(int64_t cpu_capacity);

// Fails with INVALID_ARGUMENT, and lists the choices.
absl::StatusOr<v1::Device> DeviceNamed(const v1::ListDevicesResponse& list, const std::string& id);

// The driver's number for the device with this id, or none for the CPU.
std::optional<int> GpuOrdinal(absl::string_view device_id);

}  // namespace stencild::server

#endif  // STENCILD_SERVER_JOBS_DEVICES_H_

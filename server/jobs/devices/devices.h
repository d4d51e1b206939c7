// What the daemon can run jobs on.

#ifndef STENCILD_SERVER_JOBS_DEVICES_DEVICES_H_
#define STENCILD_SERVER_JOBS_DEVICES_DEVICES_H_

#include <cstdint>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "server/jobs/wire.pb.h"
#include "stencild/v1/jobs.pb.h"

namespace stencild::server {

// CUDA's GPUs and then the CPU, without what changes. It loads the CUDA driver but makes
// no context. Workers are started with exec(), so they inherit nothing of that.
v1::ListDevicesResponse FindDevices(int64_t cpu_capacity);

// That list, with SYCL's devices in their places or with the reason that there are none.
v1::ListDevicesResponse WithSycl(v1::ListDevicesResponse list,
                                 const absl::StatusOr<wire::SyclSurvey>& sycl);

// Fails with INVALID_ARGUMENT, and lists the choices.
absl::StatusOr<v1::Device> DeviceNamed(const v1::ListDevicesResponse& list, const std::string& id);

inline constexpr const char* kCpuId = "cpu";

// The number of the device with this id, if it is one of `backend`'s.
std::optional<int> OrdinalIn(absl::string_view backend, absl::string_view device_id);

}  // namespace stencild::server

#endif  // STENCILD_SERVER_JOBS_DEVICES_DEVICES_H_

// The devices on which the daemon can run jobs.

#ifndef STENCILD_SERVER_JOBS_DEVICES_DEVICES_H_
#define STENCILD_SERVER_JOBS_DEVICES_DEVICES_H_

#include <cstdint>
#include <string>

#include "absl/status/statusor.h"
#include "runtime/platform.h"
#include "server/jobs/wire.pb.h"
#include "stencild/v1/jobs.pb.h"

namespace stencild::server {

v1::Device ToDevice(const runtime::DeviceId& id, const runtime::DeviceDescription& description);

// Lists the GPUs whose drivers need no artifact, and then the CPU. The counts of bytes and jobs in
// use are left at zero. This loads the drivers but creates no context. Workers are started with
// exec(), so they inherit nothing from that.
v1::ListDevicesResponse FindDevices(int64_t cpu_capacity);

// Adds SYCL's devices to the list from FindDevices(), or the reason why there are none.
v1::ListDevicesResponse WithSycl(v1::ListDevicesResponse list,
                                 const absl::StatusOr<wire::SyclDiscovery>& sycl);

// Returns the device with this id. Otherwise it fails with INVALID_ARGUMENT, and lists the choices.
absl::StatusOr<v1::Device> DeviceNamed(const v1::ListDevicesResponse& list, const std::string& id);

}  // namespace stencild::server

#endif  // STENCILD_SERVER_JOBS_DEVICES_DEVICES_H_

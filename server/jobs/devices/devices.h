// The devices on which the daemon can run jobs.

#ifndef STENCILD_SERVER_JOBS_DEVICES_DEVICES_H_
#define STENCILD_SERVER_JOBS_DEVICES_DEVICES_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "runtime/platform.h"
#include "server/jobs/wire.pb.h"
#include "stencild/v1/jobs.pb.h"

namespace stencild::server {

// How long a process may take to list devices.
inline constexpr absl::Duration kTimeToLook = absl::Minutes(1);

v1::Device ToDevice(const runtime::DeviceId& id, const runtime::DeviceDescription& description);

// Lists the GPUs whose drivers need no artifact, and then the CPU. The counts of bytes and jobs in
// use are left at zero. `command` starts a process that serves DescribeGpus(), because a driver
// that has failed to start may go on failing for as long as its process lives.
v1::ListDevicesResponse FindDevices(const std::vector<std::string>& command, int64_t cpu_capacity);

// Runs in that process. It loads the drivers, and returns a serialised v1::ListDevicesResponse.
std::string DescribeGpus();

// Adds SYCL's devices to the list from FindDevices(), or the reason why there are none.
v1::ListDevicesResponse WithSycl(v1::ListDevicesResponse list,
                                 const absl::StatusOr<wire::SyclDiscovery>& sycl);

// Returns the device with this id. Otherwise it fails with INVALID_ARGUMENT, and lists the choices.
absl::StatusOr<v1::Device> DeviceNamed(const v1::ListDevicesResponse& list, const std::string& id);

}  // namespace stencild::server

#endif  // STENCILD_SERVER_JOBS_DEVICES_DEVICES_H_

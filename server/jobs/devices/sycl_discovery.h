// Finds the SYCL devices. The daemon is built without SYCL, so it compiles a trivial program, and
// starts a process that loads that code and lists the devices.

#ifndef STENCILD_SERVER_JOBS_DEVICES_SYCL_DISCOVERY_H_
#define STENCILD_SERVER_JOBS_DEVICES_SYCL_DISCOVERY_H_

#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "server/jobs/job_run.h"
#include "server/jobs/wire.pb.h"

namespace stencild::server {

// Returns the devices, and the code that reaches them. `command` starts the process that lists
// them. The compilation is abandoned once `interruption` returns an error.
absl::StatusOr<wire::SyclDiscovery> DiscoverSyclDevices(
    const std::vector<std::string>& command, Compiler compiler,
    absl::FunctionRef<absl::Status()> interruption);

// Runs in that process. It loads an artifact's code, and returns the serialised list of devices.
// The process is confined as ServeDevice() confines a worker, so that it finds exactly the devices
// that a worker will.
absl::StatusOr<std::string> DescribeSyclDevices(const std::string& code,
                                                const std::vector<std::string>& hidden);

}  // namespace stencild::server

#endif  // STENCILD_SERVER_JOBS_DEVICES_SYCL_DISCOVERY_H_

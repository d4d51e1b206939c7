// Finds the SYCL devices. The daemon is built without SYCL, so it compiles a trivial program, and
// has a process of its own load that and look around.

#ifndef STENCILD_SERVER_JOBS_DEVICES_SYCL_DISCOVERY_H_
#define STENCILD_SERVER_JOBS_DEVICES_SYCL_DISCOVERY_H_

#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "server/jobs/job_run.h"
#include "server/jobs/wire.pb.h"

namespace stencild::server {

// `command` is JobOptions::sycl_survey. It gives up the compilation once `interruption` has an
// error.
absl::StatusOr<wire::SyclSurvey> SurveySyclDevices(const std::vector<std::string>& command,
                                                   Compiler compiler,
                                                   absl::FunctionRef<absl::Status()> interruption);

// What that process does: from an artifact's code to a serialised wire::SyclSurvey. It is confined
// as ServeDevice() is with `hidden`, so that it finds just the devices that a job's worker will.
absl::StatusOr<std::string> DescribeSyclDevices(const std::string& code,
                                                const std::vector<std::string>& hidden);

}  // namespace stencild::server

#endif  // STENCILD_SERVER_JOBS_DEVICES_SYCL_DISCOVERY_H_

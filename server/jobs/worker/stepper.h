// Runs the steps of a job.

#ifndef STENCILD_SERVER_JOBS_WORKER_STEPPER_H_
#define STENCILD_SERVER_JOBS_WORKER_STEPPER_H_

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "server/jobs/wire.pb.h"
#include "server/jobs/worker/memory.h"
#include "server/jobs/worker/storage.h"

namespace stencild::server {

// Runs the steps in batches of about a tenth of a second, and waits for the device only between
// batches. `report` receives the progress about as often, and returns whether to continue.
//
// Returns the final progress, which includes the error if a call has failed. The job's temporary
// memory has been freed by then. An error status means either that nothing was written or that the
// device has failed.
absl::StatusOr<wire::Progress> RunSteps(const wire::Run& run, const Memory& memory,
                                        Storages& storages,
                                        absl::FunctionRef<bool(const wire::Progress&)> report);

}  // namespace stencild::server

#endif  // STENCILD_SERVER_JOBS_WORKER_STEPPER_H_

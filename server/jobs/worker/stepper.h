// Runs the steps of a job.

#ifndef STENCILD_SERVER_JOBS_WORKER_STEPPER_H_
#define STENCILD_SERVER_JOBS_WORKER_STEPPER_H_

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "server/jobs/wire.pb.h"
#include "server/jobs/worker/memory.h"
#include "server/jobs/worker/storage.h"

namespace stencild::server {

// Steps are taken in batches of about a tenth of a second, and the device is awaited only between
// those. `report` is told of the progress about as often, and returns whether to go on.
//
// Returns the last progress, by when all else that the job took is freed. That also tells of a call
// that failed. An error means that nothing was written, or else that the device has failed.
absl::StatusOr<wire::Progress> RunSteps(const wire::Run& run, const Memory& memory,
                                        Storages& storages,
                                        absl::FunctionRef<bool(const wire::Progress&)> report);

}  // namespace stencild::server

#endif  // STENCILD_SERVER_JOBS_WORKER_STEPPER_H_

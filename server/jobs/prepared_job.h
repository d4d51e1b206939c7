// From a client's request to a job that is ready to be queued.

#ifndef STENCILD_SERVER_JOBS_PREPARED_JOB_H_
#define STENCILD_SERVER_JOBS_PREPARED_JOB_H_

#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "server/compile/compile_queue.h"
#include "server/jobs/buffers/inventory.h"
#include "server/jobs/wire.pb.h"
#include "stencild/v1/jobs.pb.h"

namespace stencild::server {

struct PreparedJob {
  // What the request decides of the job's description.
  v1::Job job;
  absl::Duration timeout = absl::InfiniteDuration();

  // It lacks the artifacts and the storages.
  wire::Run run;
  // For each of its artifacts, and each of its slots.
  std::vector<CompileTask> orders;
  std::vector<Lease> slots;
  // In the order in which they are taken. Those that have been do not expire while they are here.
  std::vector<Lease> snapshots;
};

// Checks all that can be checked without compiling, borrows the buffers, and reserves the
// snapshots. An error leaves everything as it was. Thread-safe.
absl::StatusOr<PreparedJob> PrepareJob(Inventory& inventory, Owner owner,
                                       v1::SubmitJobRequest request);

}  // namespace stencild::server

#endif  // STENCILD_SERVER_JOBS_PREPARED_JOB_H_

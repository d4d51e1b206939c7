// Turns a client's SubmitJobRequest into a job that is ready to be queued.

#ifndef STENCILD_SERVER_JOBS_PREPARED_JOB_H_
#define STENCILD_SERVER_JOBS_PREPARED_JOB_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "server/compile/compile_queue.h"
#include "server/jobs/buffers/inventory.h"
#include "server/jobs/wire.pb.h"
#include "server/tuning/tunings.h"
#include "stencild/v1/jobs.pb.h"

namespace stencild::server {

struct PreparedJob {
  // The fields of the job's description that follow from the request.
  v1::Job job;
  absl::Duration timeout = absl::InfiniteDuration();

  // The message for the worker. RunJob() adds the artifacts and the storage numbers.
  wire::Run run;
  // For each series, the name by which a v1::Job::NotFinite calls it.
  std::vector<std::string> series_names;
  // A compile task for each artifact of `run`, and a lease for each of its handles.
  std::vector<CompileTask> compile_tasks;
  std::vector<Lease> handles;
  // The buffers reserved for snapshots, in the order in which they are taken. These leases keep
  // finished snapshots from expiring.
  std::vector<Lease> snapshots;
};

// Validates the request as far as is possible without compiling, takes leases on its buffers, and
// reserves its snapshots. On an error, nothing is changed. Thread-safe.
absl::StatusOr<PreparedJob> PrepareJob(Inventory& inventory, Tunings& tunings, Owner owner,
                                       v1::SubmitJobRequest request);

}  // namespace stencild::server

#endif  // STENCILD_SERVER_JOBS_PREPARED_JOB_H_

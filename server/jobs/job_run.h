// Runs one job on its device, from compilation to the last step.

#ifndef STENCILD_SERVER_JOBS_JOB_RUN_H_
#define STENCILD_SERVER_JOBS_JOB_RUN_H_

#include <optional>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "cache/cache.h"
#include "server/compile/compile_queue.h"
#include "server/jobs/job_registry.h"
#include "server/jobs/prepared_job.h"

namespace stencild::server {

// The compile queue and the cache, from which jobs get their artifacts.
struct Compiler {
  CompileQueue& queue;
  cache::Cache& cache;
  Tunings& tunings;
};

// Returns the artifact for `task`, compiling it if necessary. This is for work that the daemon has
// already accepted, so it retries if the compile queue is full or the artifact was evicted before
// it could be read. It gives up when `interruption` returns an error.
absl::StatusOr<std::string> ObtainArtifact(Compiler compiler, const CompileTask& task,
                                           absl::FunctionRef<absl::Status()> interruption);

// Compiles the job's programs, runs them in the job's worker, and records the progress in
// `registry`. If `interruption` returns an error, the job ends with that error, at the latest after
// the steps that are in progress.
//
// Returns nullopt if all steps completed, and otherwise the error. Buffers that a failed step may
// have written are marked as lost.
std::optional<v1::Job::Error> RunJob(const std::string& id, PreparedJob& prepared,
                                     Compiler compiler, JobRegistry& registry,
                                     absl::FunctionRef<absl::Status()> interruption);

}  // namespace stencild::server

#endif  // STENCILD_SERVER_JOBS_JOB_RUN_H_

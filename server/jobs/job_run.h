// One job's turn on its device.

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

// Where artifacts come from.
struct Compiler {
  CompileQueue& queue;
  cache::Cache& cache;
};

// For work that has been accepted: it waits out a full queue, and an artifact that was evicted at
// once.
absl::StatusOr<std::string> ObtainArtifact(Compiler compiler, const CompileTask& order,
                                           absl::FunctionRef<absl::Status()> interruption);

// Compiles the job, has its worker run it, and writes its progress into `book`. Once
// `interruption` gives an error, the job ends with it, at the latest after the steps under way.
//
// Returns the error, unless all steps were taken. Buffers that a failed step may have written are
// then lost.
std::optional<v1::Job::Error> RunJob(const std::string& id, PreparedJob& plan, Compiler compiler,
                                     JobRegistry& book,
                                     absl::FunctionRef<absl::Status()> interruption);

}  // namespace stencild::server

#endif  // STENCILD_SERVER_JOBS_JOB_RUN_H_

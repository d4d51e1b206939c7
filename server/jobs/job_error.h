// Converts a status to the error message of a job.

#ifndef STENCILD_SERVER_JOBS_JOB_ERROR_H_
#define STENCILD_SERVER_JOBS_JOB_ERROR_H_

#include <optional>
#include <string>

#include "absl/status/status.h"
#include "base/values/access_error.h"
#include "rpc/message_limits.h"
#include "stencild/v1/jobs.pb.h"

namespace stencild::server {

// The result includes the IR node that `status` blames, if any. `call` is the index of the job's
// call that failed.
inline v1::Job::Error ToJobError(const absl::Status& status, std::optional<int> call = {}) {
  v1::Job::Error error;
  error.set_code(status.raw_code());
  error.set_message(Abridged(status.message()));
  if (call) error.set_call(*call);
  if (const std::optional<Culprit> culprit = CulpritOf(status)) {
    error.set_node(culprit->node);
    error.set_whole_statement(culprit->whole_statement);
  }
  return error;
}

}  // namespace stencild::server

#endif  // STENCILD_SERVER_JOBS_JOB_ERROR_H_

// Tunes one call of a job on the daemon's device that holds its buffers. Each measurement is a
// short job, which writes to copies of the call's outputs.

#ifndef STENCILD_CLIENT_TUNING_JOB_TRIALS_H_
#define STENCILD_CLIENT_TUNING_JOB_TRIALS_H_

#include <memory>

#include "client/tuning/tune.h"
#include "stencild/client/job.h"

namespace stencild::tuning {

absl::StatusOr<Report> TuneAsJobs(const std::shared_ptr<Connection>& connection,
                                  const JobCall& call, absl::Duration limit, Observer observe);

// Tunes the call as its options ask, unless it has a winner already. Returns the tuning to run.
absl::StatusOr<std::string> TuneIfUntuned(const std::shared_ptr<Connection>& connection,
                                          const JobCall& call);

}  // namespace stencild::tuning

#endif  // STENCILD_CLIENT_TUNING_JOB_TRIALS_H_

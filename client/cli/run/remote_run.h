#ifndef STENCILD_CLIENT_CLI_RUN_REMOTE_RUN_H_
#define STENCILD_CLIENT_CLI_RUN_REMOTE_RUN_H_

#include <memory>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "client/cli/files/file_arguments.h"
#include "client/tuning/tune.h"
#include "stencild/client/jobs.h"

namespace stencild::cli {

struct RemoteOptions {
  // If empty, ChooseDevice() decides.
  std::string device_id;
  std::string label;
  std::optional<absl::Duration> timeout;
};

// Runs the steps as a job, saves the results, and also leaves them in `invocation`. Fails unless
// the job succeeds. Ctrl-C cancels the job.
//
// The job's buffers are deleted afterwards, with three exceptions: results that could not be saved,
// the results of a job that ended early without Ctrl-C, and all buffers if the daemon cannot be
// reached. The error then says how to fetch them.
//
// Unless `compile.backend` is empty, the device is one with that backend.
absl::StatusOr<Job> RunRemotely(const std::shared_ptr<Connection>& connection,
                                const CompileOptions& compile, const RemoteOptions& options,
                                Invocation& invocation);

// Tunes the program on the device that RunRemotely() would choose, and deletes its buffers
// afterwards.
absl::StatusOr<tuning::Report> TuneRemotely(const std::shared_ptr<Connection>& connection,
                                            const CompileOptions& compile,
                                            const std::string& device_id, Invocation& invocation,
                                            absl::Duration limit, tuning::Observer observe);

// Returns a summary, such as "job ID failed after 3 of 10 steps on cpu".
std::string ShowOutcome(const Job& job);

// Returns OK if the job has succeeded, and otherwise its summary and the cause.
absl::Status FailureOf(const Job& job);

}  // namespace stencild::cli

#endif  // STENCILD_CLIENT_CLI_RUN_REMOTE_RUN_H_

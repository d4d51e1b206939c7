#ifndef STENCILD_CLIENT_CLI_RUN_REMOTE_RUN_H_
#define STENCILD_CLIENT_CLI_RUN_REMOTE_RUN_H_

#include <memory>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "client/cli/files/file_arguments.h"
#include "stencild/client/jobs.h"

namespace stencild::cli {

struct RemoteOptions {
  // If empty, ChooseDevice() decides.
  std::string device_id;
  std::string label;
  std::optional<absl::Duration> timeout;
};

// Has the daemon make the steps, and saves the results, which it also leaves in `invocation`. Fails
// unless the job succeeds. An interruption cancels it. The buffers that it took are deleted, but
// for results that could not be saved, those of a job that ended early without an interruption, and
// all of a job that is out of reach. The error then says how to fetch them.
//
// Unless `compile.backend` is empty, the device is one with that backend.
absl::StatusOr<Job> RunRemotely(const std::shared_ptr<Connection>& connection,
                                const CompileOptions& compile, const RemoteOptions& options,
                                Invocation& invocation);

// "job ID failed after 3 of 10 steps on cpu".
std::string ShowOutcome(const Job& job);

// That and the cause, unless the job has succeeded.
absl::Status FailureOf(const Job& job);

}  // namespace stencild::cli

#endif  // STENCILD_CLIENT_CLI_RUN_REMOTE_RUN_H_

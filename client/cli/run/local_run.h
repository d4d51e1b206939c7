#ifndef STENCILD_CLIENT_CLI_RUN_LOCAL_RUN_H_
#define STENCILD_CLIENT_CLI_RUN_LOCAL_RUN_H_

#include <memory>

#include "absl/status/statusor.h"
#include "client/cli/files/file_arguments.h"
#include "client/tuning/tune.h"
#include "stencild/client/stencil.h"

namespace stencild::cli {

// Runs the steps in this process, as a job would, and leaves the results in `invocation`. For a
// GPU, the arrays are copied to the device before the first step and back after the last.
absl::StatusOr<CompileReceipt> RunLocally(std::shared_ptr<Connection> connection,
                                          CompileOptions options, Invocation& invocation);

// Tunes the program in this process, on the device that RunLocally() would use.
absl::StatusOr<tuning::Report> TuneLocally(const std::shared_ptr<Connection>& connection,
                                           CompileOptions options, Invocation& invocation,
                                           absl::Duration limit, tuning::Observer observe);

}  // namespace stencild::cli

#endif  // STENCILD_CLIENT_CLI_RUN_LOCAL_RUN_H_

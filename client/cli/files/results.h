// The files that a run leaves.

#ifndef STENCILD_CLIENT_CLI_FILES_RESULTS_H_
#define STENCILD_CLIENT_CLI_FILES_RESULTS_H_

#include "absl/status/status.h"
#include "client/cli/files/file_arguments.h"

namespace stencild::cli {

// Finds what would keep SaveResults() from its work, so that a long run is not made in vain.
absl::Status CheckResultFiles(Invocation& invocation);

// Writes the outputs, series and snapshots that have a file: all of them, or none.
absl::Status SaveResults(Invocation& invocation);

}  // namespace stencild::cli

#endif  // STENCILD_CLIENT_CLI_FILES_RESULTS_H_

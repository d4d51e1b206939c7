// Saves the results of `stencilctl run` to the files that the command line names.

#ifndef STENCILD_CLIENT_CLI_FILES_RESULTS_H_
#define STENCILD_CLIENT_CLI_FILES_RESULTS_H_

#include "absl/status/status.h"
#include "client/cli/files/file_arguments.h"

namespace stencild::cli {

// Checks whether SaveResults() would fail, so that the error comes before a long run and not after
// it.
absl::Status CheckResultFiles(Invocation& invocation);

// Writes the outputs, series and snapshots for which a file was named. It writes all of them or
// none.
absl::Status SaveResults(Invocation& invocation);

}  // namespace stencild::cli

#endif  // STENCILD_CLIENT_CLI_FILES_RESULTS_H_

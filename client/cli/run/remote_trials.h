// Tunes a program on one of the daemon's devices. Each measurement is a short job.

#ifndef STENCILD_CLIENT_CLI_RUN_REMOTE_TRIALS_H_
#define STENCILD_CLIENT_CLI_RUN_REMOTE_TRIALS_H_

#include <memory>
#include <string>

#include "client/cli/files/file_arguments.h"
#include "client/tuning/tune.h"
#include "stencild/client/stencil.h"

namespace stencild::cli {

// The device is chosen as for RunRemotely(). The buffers are deleted afterwards.
absl::StatusOr<tuning::Report> TuneRemotely(const std::shared_ptr<Connection>& connection,
                                            const CompileOptions& options,
                                            const std::string& device_id, Invocation& invocation,
                                            absl::Duration limit, tuning::Observer observe);

}  // namespace stencild::cli

#endif  // STENCILD_CLIENT_CLI_RUN_REMOTE_TRIALS_H_

// Where a client finds things, given its environment. docs/daemon.md lists the variables.

#ifndef STENCILD_CLIENT_LOCATIONS_H_
#define STENCILD_CLIENT_LOCATIONS_H_

#include <filesystem>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "base/os/mounts.h"
#include "rpc/credentials.h"

namespace stencild {

// Whether a program that is not in the cache is an error.
absl::StatusOr<bool> IsStrict();

Credentials OwnCredentials();

// The cache of this user's daemon, as an absolute path without links. It may not exist yet.
absl::StatusOr<std::filesystem::path> UserCacheFolder(
    absl::FunctionRef<bool(const std::filesystem::path&)> is_remote = IsOnNetworkMount);

// A folder that exists, and that only this user can enter.
absl::StatusOr<std::filesystem::path> UserSocketFolder();

// The stencild executable.
absl::StatusOr<std::filesystem::path> DaemonProgram();

}  // namespace stencild

#endif  // STENCILD_CLIENT_LOCATIONS_H_

// Where a client finds things, given its environment. docs/reference/daemon.md lists the variables.

#ifndef STENCILD_CLIENT_LOCATIONS_H_
#define STENCILD_CLIENT_LOCATIONS_H_

#include <filesystem>
#include <optional>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "base/os/mounts.h"
#include "rpc/credentials.h"

namespace stencild {

// Returns whether a program that is not in the cache is an error.
absl::StatusOr<bool> IsStrict();

Credentials OwnCredentials();

// Returns the cache folder of this user's daemon, as an absolute path without symbolic links. It
// may not exist yet.
absl::StatusOr<std::filesystem::path> UserCacheFolder(
    absl::FunctionRef<bool(const std::filesystem::path&)> is_local = IsOnLocalMount);

// Returns a folder for the sockets of any of this user's daemons. It exists, and only this user can
// enter it.
absl::StatusOr<std::filesystem::path> UserSocketFolder();

// Returns such a folder within `cache`, and creates both. Every process that can see the cache can
// see this folder, whereas a batch job may have a /tmp of its own. It returns nothing if the user
// has chosen a socket folder, or if `cache` is not local, not private or not writable.
std::optional<std::filesystem::path> SocketFolderInCache(const std::filesystem::path& cache);

// Returns the path of the stencild executable.
absl::StatusOr<std::filesystem::path> DaemonProgram();

}  // namespace stencild

#endif  // STENCILD_CLIENT_LOCATIONS_H_

// Detects network file systems.

#ifndef STENCILD_BASE_OS_MOUNTS_H_
#define STENCILD_BASE_OS_MOUNTS_H_

#include <filesystem>

namespace stencild {

// Returns whether `path` is on a network file system such as NFS or Lustre. If `path` does not
// exist, its nearest existing ancestor decides.
bool IsOnNetworkMount(const std::filesystem::path& path);

}  // namespace stencild

#endif  // STENCILD_BASE_OS_MOUNTS_H_

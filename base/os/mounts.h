#ifndef STENCILD_BASE_OS_MOUNTS_H_
#define STENCILD_BASE_OS_MOUNTS_H_

#include <filesystem>

namespace stencild {

// Whether `path` is on NFS, Lustre or the like, or would be if it were created.
bool IsOnNetworkMount(const std::filesystem::path& path);

}  // namespace stencild

#endif  // STENCILD_BASE_OS_MOUNTS_H_

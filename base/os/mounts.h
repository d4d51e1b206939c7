// Tells local file systems from those that other nodes may share.

#ifndef STENCILD_BASE_OS_MOUNTS_H_
#define STENCILD_BASE_OS_MOUNTS_H_

#include <cstdint>
#include <filesystem>

namespace stencild {

// Returns whether `type`, the f_type from statfs(), is that of a file system that is known to be
// local. Clusters have too many network file systems to list, such as NFS, Lustre and Cray's DVS.
bool IsLocalFileSystem(uint32_t type);

// Returns whether `path` is on such a file system. If `path` does not exist, its nearest existing
// ancestor decides.
bool IsOnLocalMount(const std::filesystem::path& path);

}  // namespace stencild

#endif  // STENCILD_BASE_OS_MOUNTS_H_

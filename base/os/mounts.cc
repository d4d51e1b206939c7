#include "base/os/mounts.h"

#include <sys/vfs.h>

#include <algorithm>
#include <array>

namespace stencild {
namespace {

namespace fs = std::filesystem;

// FUSE is absent, because it also serves SSHFS and GlusterFS.
constexpr auto kLocalFileSystems = std::to_array<uint32_t>({
    0x0000EF53,  // ext2, ext3 and ext4
    0x58465342,  // XFS
    0x9123683E,  // Btrfs
    0x2FC12FC1,  // ZFS
    0xF2F52010,  // F2FS
    0xCA451A4E,  // bcachefs
    0x3153464A,  // JFS
    0x52654973,  // ReiserFS
    0x0000F15F,  // eCryptfs
    0x01021994,  // tmpfs
    0x858458F6,  // ramfs
    0x794C7630,  // OverlayFS
});

}  // namespace

bool IsLocalFileSystem(uint32_t type) { return std::ranges::count(kLocalFileSystems, type) > 0; }

bool IsOnLocalMount(const fs::path& path) {
  struct statfs mount{};
  for (fs::path place = path; statfs(place.c_str(), &mount) != 0; place = place.parent_path()) {
    if (!place.has_relative_path()) return false;
  }
  return IsLocalFileSystem(static_cast<uint32_t>(mount.f_type));
}

}  // namespace stencild

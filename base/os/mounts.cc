#include "base/os/mounts.h"

#include <sys/vfs.h>

#include <algorithm>
#include <array>
#include <cstdint>

namespace stencild {
namespace {

namespace fs = std::filesystem;

// The magic numbers that statfs() reports in f_type.
constexpr auto kNetworkFileSystems = std::to_array<uint32_t>({
    0x00006969,  // NFS
    0x0BD00BD0,  // Lustre
    0x47504653,  // GPFS
    0x19830326,  // BeeGFS
    0xAAD7AAEA,  // PanFS
    0x18031977,  // WekaFS
    0x00C36400,  // Ceph
    0x5346414F,  // OpenAFS
    0x6B414653,  // kAFS
    0xFF534D42,  // CIFS
    0xFE534D42,  // SMB2
    0x01021997,  // 9P
    0x65735546,  // FUSE, which hides SSHFS and GlusterFS
});

}  // namespace

bool IsOnNetworkMount(const fs::path& path) {
  struct statfs mount{};
  for (fs::path place = path; statfs(place.c_str(), &mount) != 0; place = place.parent_path()) {
    if (!place.has_relative_path()) return false;
  }
  return std::ranges::count(kNetworkFileSystems, static_cast<uint32_t>(mount.f_type)) > 0;
}

}  // namespace stencild

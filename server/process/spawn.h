// How the daemon starts its worker processes.

#ifndef STENCILD_SERVER_PROCESS_SPAWN_H_
#define STENCILD_SERVER_PROCESS_SPAWN_H_

#include <sys/types.h>

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "base/os/file.h"

namespace stencild::server {

// How long the daemon's end of a socket waits before it asks its Patience.
inline constexpr absl::Duration kSocketTimeout = absl::Milliseconds(50);

struct SocketPair {
  static absl::StatusOr<SocketPair> Make();

  FileDescriptor ours;
  FileDescriptor theirs;
};

// The child gets `socket` as kWorkerSocket, and keeps the daemon's mask of signals. So a SIGINT or
// SIGTERM for the whole process group leaves it running while the daemon drains.
absl::StatusOr<pid_t> Spawn(std::vector<std::string> command, int socket);

// Bounds heap and other private memory. Zero sets no limit.
absl::Status LimitMemory(pid_t process, int64_t bytes);

// Kills a child unless it has ended, and returns the status that waitpid() gives.
int KillAndReap(pid_t process);

// Such as "Segmentation fault" or "exit status 1".
std::string DescribeEnd(int wait_status);

}  // namespace stencild::server

#endif  // STENCILD_SERVER_PROCESS_SPAWN_H_

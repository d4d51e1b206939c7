// Starts, limits and kills the daemon's worker processes.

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

// How long a read or write on the daemon's end of a socket blocks before it calls its
// TimeoutCallback callback (see worker_protocol.h).
inline constexpr absl::Duration kSocketTimeout = absl::Milliseconds(50);

// Two connected sockets: `ours` for the daemon, and `theirs` for the worker.
struct SocketPair {
  static absl::StatusOr<SocketPair> Make();

  FileDescriptor ours;
  FileDescriptor theirs;
};

// Starts `command` and returns its process id. The child gets `socket` as kWorkerSocket, and
// inherits the daemon's signal mask. A SIGINT or SIGTERM for the whole process group therefore
// leaves the child running while the daemon drains.
absl::StatusOr<pid_t> Spawn(std::vector<std::string> command, int socket);

// Limits the heap and other private memory of `process`. Zero means no limit.
absl::Status LimitMemory(pid_t process, int64_t bytes);

// Kills a child process if it is still running, and returns its status from waitpid().
int KillAndReap(pid_t process);

// Describes a status from waitpid(), for example as "Segmentation fault" or "exit status 1".
std::string DescribeEnd(int wait_status);

}  // namespace stencild::server

#endif  // STENCILD_SERVER_PROCESS_SPAWN_H_

// Listens on a Unix socket on behalf of gRPC.

#ifndef STENCILD_SERVER_RPC_UNIX_LISTENER_H_
#define STENCILD_SERVER_RPC_UNIX_LISTENER_H_

#include <sys/types.h>

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <thread>

#include "absl/status/statusor.h"
#include "base/os/file.h"

namespace stencild::server {

// Accepts connections on a thread of its own. gRPC's listener cannot be used, because it does not
// reveal which user has connected.
class UnixListener {
 public:
  // Called on the listener's thread with each new connection, which is in non-blocking mode.
  using Adopt = std::function<absl::Status(FileDescriptor)>;

  // Replaces any file at `path`. Without `mode`, the umask decides who may connect.
  //
  // Requires: `path` fits a socket's address.
  static absl::StatusOr<std::unique_ptr<UnixListener>> Open(const std::string& path,
                                                            std::optional<mode_t> mode,
                                                            Adopt adopt);
  // Removes the socket file, unless another socket has replaced it.
  ~UnixListener();

 private:
  UnixListener(std::string path, FileDescriptor socket, Adopt adopt);
  void Accept(const std::stop_token& stop);

  const std::string path_;
  const ino_t inode_;
  const FileDescriptor socket_;
  const Adopt adopt_;
  std::jthread thread_;
};

}  // namespace stencild::server

#endif  // STENCILD_SERVER_RPC_UNIX_LISTENER_H_

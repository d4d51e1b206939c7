// Identifies the user at the other end of a connection to a Unix socket.

#ifndef STENCILD_SERVER_ACCESS_PEERS_H_
#define STENCILD_SERVER_ACCESS_PEERS_H_

#include <sys/types.h>

#include <optional>
#include <string>

#include "absl/base/thread_annotations.h"
#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "base/os/file.h"

namespace stencild::server {

// Maps file descriptors to users. When gRPC is handed a connection, it identifies the peer only by
// the descriptor's number. gRPC may close the descriptor while a call is still being served, and a
// new connection could then get the same number. To keep that from changing a caller's identity,
// each number is assigned to one user permanently. Thread-safe.
class Peers {
 public:
  // Returns a duplicate of `connection` whose number is assigned to the connecting user. The caller
  // owns the duplicate, and should hand it to gRPC.
  absl::StatusOr<int> Admit(FileDescriptor connection);

  // Returns the user for `peer`, a result of grpc::ServerContext::peer(). Returns nullopt unless
  // the connection went through Admit().
  std::optional<uid_t> UserOf(const std::string& peer) const;

 private:
  mutable absl::Mutex mutex_;
  absl::flat_hash_map<int, uid_t> by_descriptor_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace stencild::server

#endif  // STENCILD_SERVER_ACCESS_PEERS_H_

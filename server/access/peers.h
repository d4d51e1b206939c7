// Which user is at the other end of a Unix socket.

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

// gRPC tells no more of a connection that it was handed than the number of its descriptor. It may
// close that while a call is still being served, and the number may then go to a new connection. So
// a number belongs to one user for good. Thread-safe.
class Peers {
 public:
  // Returns a descriptor of the same Unix connection, for the caller to hand to gRPC.
  absl::StatusOr<int> Admit(FileDescriptor connection);

  // `peer` is what grpc::ServerContext says. Absent for any other kind of connection.
  std::optional<uid_t> UserOf(const std::string& peer) const;

 private:
  mutable absl::Mutex mutex_;
  absl::flat_hash_map<int, uid_t> by_descriptor_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace stencild::server

#endif  // STENCILD_SERVER_ACCESS_PEERS_H_

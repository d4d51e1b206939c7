// Who is at the other end of a call.

#ifndef STENCILD_SERVER_PEERS_H_
#define STENCILD_SERVER_PEERS_H_

#include <cstdint>
#include <string>

#include "absl/base/thread_annotations.h"
#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "base/file.h"

namespace stencild::server {

// A user's id, or the one owner that all TCP clients share.
using Owner = int64_t;
inline constexpr Owner kAnyoneOnLoopback = -1;

// Whether it is root or the daemon's own user. A client on loopback may be anybody, and is not.
bool IsOperator(Owner owner);

// gRPC tells no more of a connection that it was handed than the number of its descriptor. It may
// close that while a call is still being served, and the number may then go to a new connection. So
// a number belongs to one user for good. Thread-safe.
class Peers {
 public:
  // Returns a descriptor of the same Unix connection, for the caller to hand to gRPC.
  absl::StatusOr<int> Admit(FileDescriptor connection);

  // `peer` is what grpc::ServerContext says.
  absl::StatusOr<Owner> OwnerOf(const std::string& peer) const;

 private:
  mutable absl::Mutex mutex_;
  absl::flat_hash_map<int, Owner> by_descriptor_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace stencild::server

#endif  // STENCILD_SERVER_PEERS_H_

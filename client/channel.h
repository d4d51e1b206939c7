// One gRPC channel to a daemon, and the calls that concern the daemon's life.

#ifndef STENCILD_CLIENT_CHANNEL_H_
#define STENCILD_CLIENT_CHANNEL_H_

#include <memory>

#include "absl/status/statusor.h"
#include "client/user_daemon.h"
#include "proto/address.h"
#include "stencild/v1/service.grpc.pb.h"

namespace stencild {

using Channel = std::shared_ptr<v1::Daemon::Stub>;

// Fails in a process that was forked from one that had used gRPC, whose threads and locks it
// lacks. Call this before any other use of gRPC, a channel's destruction included.
absl::Status CheckNotForked();

// A channel on which a daemon has just answered.
absl::StatusOr<Channel> Connect(const Address& address);

// Likewise, starting the daemon if need be, and replacing one of another version.
absl::StatusOr<Channel> Connect(const UserDaemon& daemon);

// Asks the daemon to stop, and waits until it has.
absl::Status Stop(const Address& address);

}  // namespace stencild

#endif  // STENCILD_CLIENT_CHANNEL_H_

// The gRPC channel to a daemon: connecting, starting and stopping the daemon, and retrying calls.

#ifndef STENCILD_CLIENT_CHANNEL_H_
#define STENCILD_CLIENT_CHANNEL_H_

#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "base/status.h"
#include "client/user_daemon.h"
#include "rpc/address.h"
#include "rpc/dial.h"
#include "rpc/protocol.h"

namespace stencild {

// Fails in a process that was forked from one that had used gRPC, whose threads and locks it
// lacks. Call this before any other use of gRPC, a channel's destruction included.
absl::Status CheckNotForked();

// Returns a channel on which a daemon has just answered.
absl::StatusOr<Channel> Connect(const Address& address);

// Connects to the user's own daemon. It starts the daemon if necessary, and replaces one of another
// version.
absl::StatusOr<Channel> Connect(const UserDaemon& daemon);

// Asks the daemon to stop, and waits until it has.
absl::Status Stop(const Address& address);

struct Destination {
  Address address;
  // Present if the user named no daemon.
  std::optional<UserDaemon> own;
  // Whether a program that is not in the cache is an error, instead of being compiled.
  bool strict = false;
};

// Chooses `address`, or else $STENCILD_ADDRESS, or else this user's own daemon. It starts no
// daemon.
absl::StatusOr<Destination> ChooseDestination(const std::string& address);

// Makes RPCs, and repeats those that lose their connection, so each must be safe to repeat.
// Thread-safe.
class Caller {
 public:
  explicit Caller(Destination destination) : destination_(std::move(destination)) {}

  const Address& address() const { return destination_.address; }
  bool strict() const { return destination_.strict; }

  // Returns the current channel. If that is `broken`, it connects again first.
  absl::StatusOr<Channel> ChannelOtherThan(const Channel& broken);

  // Fails if this user's own daemon has a different CUDA_VISIBLE_DEVICES than this process, or the
  // GPUs of another Slurm job, since those are not the GPUs that the user means. A daemon that sees
  // no GPU and holds no buffers is replaced instead.
  absl::Status CheckSameGpus();

  absl::Status Repeat(
      absl::FunctionRef<absl::Status(const Channel&, grpc::ClientContext&)> attempt);

  template <typename Stub, typename Request, typename Response>
  absl::StatusOr<Response> Call(grpc::Status (Stub::*method)(grpc::ClientContext*, const Request&,
                                                             Response*),
                                const Request& request = {}) {
    Response response;
    RETURN_IF_ERROR(Repeat([&](const Channel& channel, grpc::ClientContext& context) {
      return FromGrpc((Stub(channel).*method)(&context, request, &response));
    }));
    return response;
  }

 private:
  const Destination destination_;
  absl::Mutex mutex_;
  Channel channel_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace stencild

#endif  // STENCILD_CLIENT_CHANNEL_H_

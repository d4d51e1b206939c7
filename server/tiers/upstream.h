// The client for one upstream, which is another daemon that this one asks before it compiles.

#ifndef STENCILD_SERVER_TIERS_UPSTREAM_H_
#define STENCILD_SERVER_TIERS_UPSTREAM_H_

#include <memory>
#include <stop_token>
#include <string>
#include <utility>

#include "absl/base/thread_annotations.h"
#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"
#include "rpc/address.h"
#include "server/compile/compile_queue.h"
#include "server/tiers/options.h"
#include "stencild/v1/service.pb.h"

namespace grpc {
class Channel;
class ClientContext;
}  // namespace grpc

namespace stencild::server {

// Thread-safe.
class Upstream {
 public:
  // `options` must outlive this object.
  Upstream(Address address, const UpstreamOptions& options)
      : address_(std::move(address)), options_(options) {}

  const Address& address() const { return address_; }

  // Asks the upstream for an artifact, and retries while its queue is full. Errors name the
  // upstream.
  //
  // If the upstream itself fails, and not just this request, a cooldown of `options.rest` begins,
  // during which Fetch() returns the same error at once. If a compilation misses its deadline, the
  // upstream is asked only for cached artifacts for the same period.
  absl::StatusOr<UpstreamArtifact> Fetch(const v1::CompileRequest& request, absl::Time deadline,
                                         const std::stop_token& stop);

  // Makes one quick RPC, unless a cooldown is in force. Its failure starts none.
  absl::Status Call(
      absl::FunctionRef<absl::Status(const std::shared_ptr<grpc::Channel>&, grpc::ClientContext&)>
          rpc);

  struct Profile {
    v1::IdentifyResponse identity;
    // Empty if the upstream is stopping.
    v1::ListBackendsResponse backends;
  };
  // Asks the upstream for its identity and backends. It uses a new connection, and ignores any
  // cooldown.
  absl::StatusOr<Profile> Probe() const;

 private:
  absl::StatusOr<UpstreamArtifact> Attempt(const v1::CompileRequest& request, absl::Time deadline,
                                           const std::stop_token& stop);
  absl::Status TimeoutError() const;
  // Starts a cooldown, and returns the error that Fetch() gives during it.
  absl::Status StartCooldown(const absl::Status& cause);
  absl::StatusOr<std::shared_ptr<grpc::Channel>> Connect(absl::Time deadline);

  const Address address_;
  const UpstreamOptions& options_;

  absl::Mutex mutex_;
  std::shared_ptr<grpc::Channel> channel_ ABSL_GUARDED_BY(mutex_);
  absl::Status failure_ ABSL_GUARDED_BY(mutex_);
  absl::Time cooldown_until_ ABSL_GUARDED_BY(mutex_) = absl::InfinitePast();
  absl::Time slow_until_ ABSL_GUARDED_BY(mutex_) = absl::InfinitePast();
};

}  // namespace stencild::server

#endif  // STENCILD_SERVER_TIERS_UPSTREAM_H_

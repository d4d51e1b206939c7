#ifndef STENCILD_SERVER_TIERS_UPSTREAM_H_
#define STENCILD_SERVER_TIERS_UPSTREAM_H_

#include <memory>
#include <stop_token>
#include <string>
#include <utility>

#include "absl/base/thread_annotations.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"
#include "rpc/address.h"
#include "server/compile/compile_queue.h"
#include "server/tiers/options.h"
#include "stencild/v1/service.pb.h"

namespace grpc {
class Channel;
}  // namespace grpc

namespace stencild::server {

// One daemon that this one asks before it compiles. Thread-safe.
class Upstream {
 public:
  // `options` must outlive it.
  Upstream(Address address, const UpstreamOptions& options)
      : address_(std::move(address)), options_(options) {}

  const Address& address() const { return address_; }

  // Waits out a full queue. After a failure of the upstream itself it rests: for a while, it gives
  // the same error at once. After one that was late, it is for as long asked only for what it has
  // cached. Errors name the upstream.
  absl::StatusOr<Fetched> Fetch(const v1::CompileRequest& request, absl::Time deadline,
                                const std::stop_token& stop);

  struct Profile {
    v1::IdentifyResponse identity;
    // Empty if it is stopping.
    v1::ListBackendsResponse backends;
  };
  // On a connection of its own, whether it rests or not.
  absl::StatusOr<Profile> Probe() const;

 private:
  absl::StatusOr<Fetched> Attempt(const v1::CompileRequest& request, absl::Time deadline,
                                  const std::stop_token& stop);
  absl::Status Lateness() const;
  // Returns the error that it gives meanwhile.
  absl::Status Rest(const absl::Status& cause);
  absl::StatusOr<std::shared_ptr<grpc::Channel>> Connect(absl::Time deadline);

  const Address address_;
  const UpstreamOptions& options_;

  absl::Mutex mutex_;
  std::shared_ptr<grpc::Channel> channel_ ABSL_GUARDED_BY(mutex_);
  absl::Status failure_ ABSL_GUARDED_BY(mutex_);
  absl::Time rests_until_ ABSL_GUARDED_BY(mutex_) = absl::InfinitePast();
  absl::Time slow_until_ ABSL_GUARDED_BY(mutex_) = absl::InfinitePast();
};

}  // namespace stencild::server

#endif  // STENCILD_SERVER_TIERS_UPSTREAM_H_

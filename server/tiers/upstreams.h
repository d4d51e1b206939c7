// Resolves the addresses given with --upstream, and chooses which upstream to ask for each key.

#ifndef STENCILD_SERVER_TIERS_UPSTREAMS_H_
#define STENCILD_SERVER_TIERS_UPSTREAMS_H_

#include <map>
#include <memory>
#include <stop_token>
#include <string>
#include <thread>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "absl/synchronization/notification.h"
#include "rpc/address.h"
#include "server/compile/compile_queue.h"
#include "server/tiers/options.h"
#include "server/tiers/upstream.h"

namespace stencild::server {

// Each IP address of a host counts as a separate upstream. Thread-safe.
class Upstreams {
 public:
  // Validates the addresses and the credentials. It does not wait for DNS or for any upstream.
  static absl::StatusOr<std::unique_ptr<Upstreams>> Open(UpstreamOptions options);
  ~Upstreams() { closing_.Notify(); }

  // Asks the upstream that rendezvous hashing assigns to the task's key, and falls back to the
  // following ones if that cannot serve it.
  absl::StatusOr<UpstreamArtifact> Fetch(const CompileTask& task, const std::stop_token& stop);

  // These ask only the upstream that the key is assigned to.
  absl::StatusOr<v1::TuningRecord> GetTuning(const v1::GetTuningRequest& request);
  absl::StatusOr<v1::RecordTuningResponse> RecordTuning(const v1::RecordTuningRequest& request);

  struct Membership {
    // The name of each member for rendezvous hashing. If a host has only one IP address, this is
    // the host's name, so that it keeps its share of the keys when the address changes.
    std::vector<std::string> names;
    std::vector<std::shared_ptr<Upstream>> members;
    // The lookup errors of hosts that have never been resolved.
    std::vector<std::string> errors;
  };
  // Returns the current upstreams. It waits a limited time for the first DNS lookups to finish.
  Membership membership();

 private:
  explicit Upstreams(UpstreamOptions options) : options_(std::move(options)) {}

  absl::StatusOr<std::shared_ptr<Upstream>> OwnerOf(const std::string& key);

  // The main loop of `resolver_`, which repeats the DNS lookups. They have their own thread so that
  // a hanging name server does not block requests.
  void Resolve(const std::vector<Address>& addresses);

  const UpstreamOptions options_;
  absl::Mutex mutex_;
  Membership membership_ ABSL_GUARDED_BY(mutex_);
  absl::Notification resolved_;
  absl::Notification closing_;
  std::jthread resolver_;
};

}  // namespace stencild::server

#endif  // STENCILD_SERVER_TIERS_UPSTREAMS_H_

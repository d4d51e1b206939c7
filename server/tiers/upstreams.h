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

// The daemons behind --upstream. Each address of a host counts as one. Thread-safe.
class Upstreams {
 public:
  // Checks the addresses and the credentials. It waits for no name server and no upstream.
  static absl::StatusOr<std::unique_ptr<Upstreams>> Open(UpstreamOptions options);
  ~Upstreams() { closing_.Notify(); }

  // Asks the one that has the key's share, or else the next that can be reached.
  absl::StatusOr<Fetched> Fetch(const CompileTask& order, const std::stop_token& stop);

  struct Roster {
    // Each goes by its host's name if it is that host's only address, and so keeps its share when
    // its number changes.
    std::vector<std::string> names;
    std::vector<std::shared_ptr<Upstream>> members;
    // Of the hosts that have never been found.
    std::vector<std::string> errors;
  };
  Roster roster();

 private:
  explicit Upstreams(UpstreamOptions options) : options_(std::move(options)) {}

  // What `resolver_` does. A name server that hangs then holds up no request.
  void Resolve(const std::vector<Address>& addresses);

  const UpstreamOptions options_;
  absl::Mutex mutex_;
  Roster roster_ ABSL_GUARDED_BY(mutex_);
  absl::Notification resolved_;
  absl::Notification closing_;
  std::jthread resolver_;
};

}  // namespace stencild::server

#endif  // STENCILD_SERVER_TIERS_UPSTREAMS_H_

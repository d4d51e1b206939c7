// The page that Prometheus reads. docs/operations.md lists its series.

#ifndef STENCILD_SERVER_METRICS_H_
#define STENCILD_SERVER_METRICS_H_

#include <memory>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "rpc/address.h"
#include "server/daemon_state.h"

namespace stencild::server {

// Thread-safe.
class Metrics {
 public:
  static std::shared_ptr<Metrics> New();
  virtual ~Metrics() = default;

  virtual void ObserveCompilation(absl::Duration duration) = 0;

  // Serves /metrics over HTTP for as long as the result lives, which `parts` must outlive. Fills in
  // the port, if that was zero.
  virtual absl::StatusOr<std::shared_ptr<void>> Expose(Address& address,
                                                       const DaemonState& parts) = 0;
};

}  // namespace stencild::server

#endif  // STENCILD_SERVER_METRICS_H_

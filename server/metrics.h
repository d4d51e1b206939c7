// The daemon's Prometheus metrics. docs/reference/operations.md lists them.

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

  // Serves /metrics over HTTP until the returned handle is destroyed. The components in `state`
  // must outlive the handle. If the port in `address` is zero, it is set to the chosen port.
  virtual absl::StatusOr<std::shared_ptr<void>> Expose(Address& address,
                                                       const DaemonState& state) = 0;
};

}  // namespace stencild::server

#endif  // STENCILD_SERVER_METRICS_H_

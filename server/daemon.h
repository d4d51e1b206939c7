// The daemon's life cycle: it opens the cache, listens, serves, and drains before it exits.

#ifndef STENCILD_SERVER_DAEMON_H_
#define STENCILD_SERVER_DAEMON_H_

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/time/time.h"
#include "cache/cache.h"
#include "server/access/options.h"
#include "server/compile/compile_queue.h"
#include "server/jobs/options.h"
#include "server/tiers/options.h"

namespace stencild::server {

struct DaemonOptions {
  std::vector<std::string> listen;
  // The permissions of the Unix sockets. By default the umask determines them.
  std::optional<mode_t> socket_mode;
  AccessOptions access;
  UpstreamOptions upstream;
  // The address of the metrics endpoint. If it is empty, metrics are not served.
  std::string metrics_listen;
  bool public_metrics = false;
  std::string log_format = "text";
  bool detach = false;
  // Empty if no SYCL compiler is configured.
  std::string sycl_compiler;
  std::string sycl_flags;
  cache::CacheOptions cache;
  QueueOptions queue;
  // Options for the worker processes that verify large requests.
  WorkerOptions verifier;
  JobOptions jobs;
  // The daemon exits after being idle for this long. Zero disables that.
  absl::Duration idle_exit;
  // How long a client may be silent before its calls are ended.
  absl::Duration client_timeout = absl::Minutes(1);
  absl::Duration drain_limit = absl::Seconds(25);
};

// Runs the daemon, and calls `ready` once it is listening. After SIGTERM, SIGINT, a Stop call or
// the idle timeout, it finishes the work that it has accepted and returns.
//
// Requires: the process has no other threads yet, since they would receive the signals.
absl::Status RunDaemon(DaemonOptions options, absl::FunctionRef<void()> ready);

}  // namespace stencild::server

#endif  // STENCILD_SERVER_DAEMON_H_

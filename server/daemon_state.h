// The components of a running daemon, as its RPC handlers and metrics see them.

#ifndef STENCILD_SERVER_DAEMON_STATE_H_
#define STENCILD_SERVER_DAEMON_STATE_H_

#include "cache/cache.h"
#include "server/access/guard.h"
#include "server/compile/compile_queue.h"
#include "server/drain_gate.h"
#include "server/jobs/service.h"
#include "server/tiers/upstreams.h"
#include "server/tuning/tunings.h"

namespace stencild::server {

// Owns nothing. RunDaemon() owns the components.
struct DaemonState {
  cache::Cache& cache;
  CompileQueue& queue;
  Tunings& tunings;
  DrainGate& gate;
  Guard& guard;
  JobService& jobs;
  // Null if the daemon has no upstreams.
  Upstreams* upstreams;
};

}  // namespace stencild::server

#endif  // STENCILD_SERVER_DAEMON_STATE_H_

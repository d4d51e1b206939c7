#ifndef STENCILD_SERVER_DAEMON_STATE_H_
#define STENCILD_SERVER_DAEMON_STATE_H_

#include "cache/cache.h"
#include "server/access/guard.h"
#include "server/compile/compile_queue.h"
#include "server/drain_gate.h"
#include "server/jobs/service.h"
#include "server/tiers/upstreams.h"

namespace stencild::server {

// What a running daemon is made of.
struct DaemonState {
  cache::Cache& cache;
  CompileQueue& queue;
  DrainGate& gate;
  Guard& guard;
  JobService& jobs;
  // Null if there are none.
  Upstreams* upstreams;
};

}  // namespace stencild::server

#endif  // STENCILD_SERVER_DAEMON_STATE_H_

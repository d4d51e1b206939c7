#ifndef STENCILD_SERVER_PARTS_H_
#define STENCILD_SERVER_PARTS_H_

#include "cache/cache.h"
#include "server/access/guard.h"
#include "server/compile_queue.h"
#include "server/gate.h"
#include "server/jobs/service.h"
#include "server/tiers/upstreams.h"

namespace stencild::server {

// What a running daemon is made of.
struct Parts {
  cache::Cache& cache;
  CompileQueue& queue;
  Gate& gate;
  Guard& guard;
  JobService& jobs;
  // Null if there are none.
  Upstreams* upstreams;
};

}  // namespace stencild::server

#endif  // STENCILD_SERVER_PARTS_H_

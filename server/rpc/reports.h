// Builds the responses in which the daemon reports on itself: its identity, backends, statistics
// and health.

#ifndef STENCILD_SERVER_RPC_REPORTS_H_
#define STENCILD_SERVER_RPC_REPORTS_H_

#include "server/daemon_state.h"
#include "stencild/v1/service.pb.h"

namespace stencild::server {

v1::IdentifyResponse DescribeDaemon(const DaemonState& state, const Principal& caller);

v1::ListBackendsResponse DescribeBackends();

v1::Statistics CollectStatistics(const DaemonState& state);

// Checks the cache, the access settings and the upstreams. It connects to each upstream, so it may
// take seconds.
v1::DiagnoseResponse Diagnose(const DaemonState& state);

}  // namespace stencild::server

#endif  // STENCILD_SERVER_RPC_REPORTS_H_

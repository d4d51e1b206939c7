// What the daemon tells of its own state.

#ifndef STENCILD_SERVER_RPC_REPORTS_H_
#define STENCILD_SERVER_RPC_REPORTS_H_

#include "server/daemon_state.h"
#include "stencild/v1/service.pb.h"

namespace stencild::server {

v1::IdentifyResponse Introduce(const DaemonState& parts, const Principal& caller);

v1::ListBackendsResponse DescribeBackends();

v1::Statistics Count(const DaemonState& parts);

// It connects to each upstream, and so may take seconds.
v1::DiagnoseResponse Diagnose(const DaemonState& parts);

}  // namespace stencild::server

#endif  // STENCILD_SERVER_RPC_REPORTS_H_

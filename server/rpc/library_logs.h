// Sends the messages of gRPC and Protobuf to the daemon's log.

#ifndef STENCILD_SERVER_RPC_LIBRARY_LOGS_H_
#define STENCILD_SERVER_RPC_LIBRARY_LOGS_H_

namespace stencild::server {

// Without this, they write directly to standard error, for example whenever a request has invalid
// UTF-8, and would break a JSON log. Call it once.
void CaptureLibraryLogs();

}  // namespace stencild::server

#endif  // STENCILD_SERVER_RPC_LIBRARY_LOGS_H_

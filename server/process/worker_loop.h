// The code that runs inside a worker process.

#ifndef STENCILD_SERVER_PROCESS_WORKER_LOOP_H_
#define STENCILD_SERVER_PROCESS_WORKER_LOOP_H_

#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"

namespace stencild::server {

// Names this process, and makes it die with the daemon and exit with kOutOfMemory if `new` fails.
// Returns false if the daemon has already died.
bool BecomeWorker(const char* name);

// Replies to each request with the result of `answer`, until the daemon closes the socket.
void ServeRequests(absl::FunctionRef<absl::StatusOr<std::string>(const std::string&)> answer);

}  // namespace stencild::server

#endif  // STENCILD_SERVER_PROCESS_WORKER_LOOP_H_

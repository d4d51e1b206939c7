// The inside of a worker process.

#ifndef STENCILD_SERVER_PROCESS_WORKER_LOOP_H_
#define STENCILD_SERVER_PROCESS_WORKER_LOOP_H_

#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"

namespace stencild::server {

// Ties this process to the daemon's life, and makes it exit with kOutOfMemory if `new` fails.
// Returns false if the daemon has died already.
bool BecomeWorker(const char* name);

// Answers the requests of the Worker that started this process, until that goes.
void ServeRequests(absl::FunctionRef<absl::StatusOr<std::string>(const std::string&)> answer);

}  // namespace stencild::server

#endif  // STENCILD_SERVER_PROCESS_WORKER_LOOP_H_

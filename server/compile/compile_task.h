// Both ends of the compile queue: what goes in, and what a worker makes of it.

#ifndef STENCILD_SERVER_COMPILE_COMPILE_TASK_H_
#define STENCILD_SERVER_COMPILE_COMPILE_TASK_H_

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "server/compile/compile_queue.h"
#include "stencild/v1/service.pb.h"

namespace stencild::server {

// Verifies the request. It consumes it, so that a call that waits holds no more than its order.
absl::StatusOr<CompileTask> MakeCompileTask(std::unique_ptr<v1::CompileRequest> request);

// Like MakeCompileTask(), for a serialised request. A large one is decoded by a worker that
// `verifier` describes, so the memory that this takes is limited, and is not the daemon's.
absl::StatusOr<CompileTask> DecodeCompileTask(std::string request, const WorkerOptions& verifier);

// What that worker does. It answers with the order's key, `cached_only` and label.
absl::StatusOr<std::string> DescribeCompileTask(const std::string& request);

// Turns CompileTask::request into a serialised artifact, or into the text of the stage that it
// names.
absl::StatusOr<std::string> RunCompileTask(const std::string& request);

}  // namespace stencild::server

#endif  // STENCILD_SERVER_COMPILE_COMPILE_TASK_H_

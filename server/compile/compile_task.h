// Creates the compile queue's tasks from requests, and runs them in worker processes.

#ifndef STENCILD_SERVER_COMPILE_COMPILE_TASK_H_
#define STENCILD_SERVER_COMPILE_COMPILE_TASK_H_

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "server/compile/compile_queue.h"
#include "stencild/v1/service.pb.h"

namespace stencild::server {

// Verifies `request`, computes its key, and returns it as a task. Takes ownership of the decoded
// message, so that a waiting RPC keeps only the serialised form in memory.
absl::StatusOr<CompileTask> MakeCompileTask(std::unique_ptr<v1::CompileRequest> request);

// Returns the task that compiles the same program with another schedule.
absl::StatusOr<CompileTask> WithTuning(const CompileTask& task, const std::string& tuning);

// Like MakeCompileTask(), for a serialised request. A large request is decoded in a worker process
// that is started with the options `verifier`, so that decoding has a memory limit and does not use
// the daemon's memory.
absl::StatusOr<CompileTask> DecodeCompileTask(std::string request, const WorkerOptions& verifier);

// Runs in the verifier process. Returns the task's key, `cached_only` and label, separated by
// spaces.
absl::StatusOr<std::string> DescribeCompileTask(const std::string& request);

// Runs in a compile worker. Compiles a CompileTask::request, and returns the serialised artifact.
// If the request names a stage, returns the compiler's text for that stage instead.
absl::StatusOr<std::string> RunCompileTask(const std::string& request);

}  // namespace stencild::server

#endif  // STENCILD_SERVER_COMPILE_COMPILE_TASK_H_

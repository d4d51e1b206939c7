// A process that does what may abort, hang or eat all memory, so that the daemon need not.

#ifndef STENCILD_SERVER_PROCESS_WORKER_H_
#define STENCILD_SERVER_PROCESS_WORKER_H_

#include <sys/types.h>

#include <cstdint>
#include <memory>
#include <stop_token>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "base/os/file.h"

namespace stencild::server {

struct WorkerOptions {
  // A program that calls ServeRequests(), and its arguments.
  std::vector<std::string> command;
  // For one request.
  absl::Duration time_limit = absl::Minutes(5);
  // Bytes of heap and other private memory. Zero sets no limit.
  int64_t memory_limit = int64_t{4} << 30;
};

// Not thread-safe.
class Worker {
 public:
  // Does not wait for the process to be ready. The kernel kills it when the calling *thread* ends.
  static absl::StatusOr<std::unique_ptr<Worker>> Start(const WorkerOptions& options);
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  ~Worker() { End(); }

  bool IsAlive() const;

  // Returns the process's answer. Or ends the process, and fails with DEADLINE_EXCEEDED at the time
  // limit, FAILED_PRECONDITION at the memory limit, INTERNAL after a crash, and UNAVAILABLE once
  // a stop is requested.
  absl::StatusOr<std::string> Ask(std::string request, const std::stop_token& give_up);

 private:
  Worker(WorkerOptions options, pid_t process, FileDescriptor socket);

  // Returns the status that waitpid() gives.
  int End();
  absl::Status ExplainDeath(int wait_status) const;

  const WorkerOptions options_;
  // Zero once it has ended.
  pid_t process_;
  FileDescriptor socket_;
};

}  // namespace stencild::server

#endif  // STENCILD_SERVER_PROCESS_WORKER_H_

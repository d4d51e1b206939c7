// The daemon's handle on a worker process. Work that may crash, hang or exhaust memory runs in a
// worker, so that it cannot take the daemon down.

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
  // The time limit for one request.
  absl::Duration time_limit = absl::Minutes(5);
  // Bytes of heap and other private memory. Zero sets no limit.
  int64_t memory_limit = int64_t{4} << 30;
};

// Owns one process, and kills it on destruction. Not thread-safe.
class Worker {
 public:
  // Starts the process, without waiting for it to be ready. Linux kills the process when the
  // calling *thread* exits.
  static absl::StatusOr<std::unique_ptr<Worker>> Start(const WorkerOptions& options);
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  ~Worker() { End(); }

  bool IsAlive() const;

  // Sends `request` and returns the worker's reply, which may be an error. If no reply comes, this
  // kills the process and fails: with DEADLINE_EXCEEDED at the time limit, FAILED_PRECONDITION at
  // the memory limit, INTERNAL after a crash, and UNAVAILABLE if `give_up` requests a stop.
  absl::StatusOr<std::string> Ask(std::string request, const std::stop_token& give_up);

 private:
  Worker(WorkerOptions options, pid_t process, FileDescriptor socket);

  // Kills the process, and returns its status from waitpid().
  int End();
  absl::Status ExplainDeath(int wait_status) const;

  const WorkerOptions options_;
  // Zero after End().
  pid_t process_;
  FileDescriptor socket_;
};

}  // namespace stencild::server

#endif  // STENCILD_SERVER_PROCESS_WORKER_H_

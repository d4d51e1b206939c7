// The daemon's side of a process that holds one owner's buffers on one device, and runs their jobs.

#ifndef STENCILD_SERVER_JOBS_DEVICES_JOB_WORKER_H_
#define STENCILD_SERVER_JOBS_DEVICES_JOB_WORKER_H_

#include <atomic>
#include <cstdint>
#include <memory>
#include <string>
#include <thread>

#include "absl/base/call_once.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/notification.h"
#include "absl/time/time.h"
#include "base/os/file.h"
#include "server/jobs/options.h"
#include "server/jobs/wire.pb.h"
#include "server/process/worker_protocol.h"

namespace stencild::server {

// A worker process that holds one owner's buffers on one device. Thread-safe.
//
// A worker counts as hung if its heartbeat stops. A worker for the CPU also counts as hung if it
// owes an answer and none of its threads is running. A long step causes neither. On a GPU a long
// step cannot be told from one that never ends, so there is also a time limit for a step. Waits are
// measured by counting timeouts and not by the clock, so that a daemon which was suspended does not
// kill its workers when it resumes.
class JobWorker {
 public:
  // Starts the process without waiting for it. If it cannot start, death() soon returns the reason.
  static absl::StatusOr<std::shared_ptr<JobWorker>> Start(const JobWorkerOptions& options,
                                                          const std::string& device_id);
  // Kills the process and waits for it, which takes no time once has_exited() is true.
  ~JobWorker();

  // Returns OK while the worker is alive, and afterwards the cause of its death. All its buffers
  // are then lost.
  absl::Status death() const;
  bool has_exited() const { return exited_; }

  // Kills the worker without waiting. If this is called several times, the first cause is kept.
  void Kill(const absl::Status& cause);

 private:
  friend class Conversation;

  JobWorker(JobWorkerOptions options, std::string device_id, FileDescriptor socket);

  // Linux kills a worker when the thread that started it ends, so one thread both starts and
  // watches it.
  void StartAndWatch(FileDescriptor their_socket);
  // Returns once the worker has been killed, or has closed its socket.
  void Watch();
  // Returns an error if we should give up on an answer that we have awaited for `waited`.
  absl::Status CheckStillWaiting(absl::Duration waited) const;

  const JobWorkerOptions options_;
  const std::string device_id_;
  // The worker's heartbeats arrive on this socket, and we send it the socket of each conversation.
  const FileDescriptor socket_;

  absl::once_flag killing_;
  // Written before `dead_` is notified, and read after.
  absl::Status cause_;
  absl::Notification dead_;
  std::atomic<bool> exited_ = false;
  std::atomic<int64_t> idle_beats_ = 0;
  std::jthread thread_;
};

// One request to a worker, with its data and its replies, on a socket of its own. A worker may have
// many conversations at once. If it dies, they fail with the cause. Not thread-safe.
class Conversation {
 public:
  // Sends a request whose only reply is empty, and waits for that.
  static absl::Status Ask(std::shared_ptr<JobWorker> worker, const wire::Request& request);

  static absl::StatusOr<Conversation> Begin(std::shared_ptr<JobWorker> worker,
                                            const wire::Request& request);
  Conversation(Conversation&&) = default;
  // Waits until the worker no longer uses the storages that the request names.
  ~Conversation();

  absl::Status Write(absl::string_view bytes);
  // Returns the next reply, and calls `meanwhile` at short intervals while it waits. A reply of
  // INTERNAL kills the worker.
  absl::StatusOr<std::string> Read(absl::FunctionRef<void()> meanwhile = [] {});
  void AskToEnd();

 private:
  Conversation(std::shared_ptr<JobWorker> worker, FileDescriptor socket);

  // Is called each time that a send or a receive times out. It adds to `waited`, and returns an
  // error if the wait should end.
  absl::Status WaitLonger(absl::Duration& waited);
  // If `sent` is an error, returns the reason why the worker stopped receiving.
  absl::Status Explain(const absl::Status& sent);

  std::shared_ptr<JobWorker> worker_;
  FileDescriptor socket_;
};

}  // namespace stencild::server

#endif  // STENCILD_SERVER_JOBS_DEVICES_JOB_WORKER_H_

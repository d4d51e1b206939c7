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

// A worker is taken to hang if its heartbeat stops, or if it is on the CPU, owes an answer, and
// none of its threads runs. A long step does neither. A GPU's long step cannot be told from one
// that never ends, so there is the step limit too. All waits are counted in timeouts and not by the
// clock, so that a daemon that was suspended does not wake up to kill its workers. Thread-safe.
class JobWorker {
 public:
  // Does not wait for the process. If that cannot start, the worker soon is dead.
  static absl::StatusOr<std::shared_ptr<JobWorker>> Start(const JobWorkerOptions& options,
                                                          const std::string& device_id);
  // Waits for the process to go, which takes no time once it has_exited().
  ~JobWorker();

  // OK while it lives. With its death, all its memory is lost.
  absl::Status death() const;
  bool has_exited() const { return exited_; }

  // Returns at once. The first cause is the one that is kept.
  void Kill(const absl::Status& cause);

 private:
  friend class Conversation;

  JobWorker(JobWorkerOptions options, std::string device_id, FileDescriptor socket);

  // The kernel kills a worker when the thread that started it ends, so this does both.
  void StartAndWatch(FileDescriptor their_socket);
  // Returns once the worker has been killed, or has closed its socket.
  void Watch();
  // Why to give up on an answer that has been awaited so long, if at all.
  absl::Status Verdict(absl::Duration waited) const;

  const JobWorkerOptions options_;
  const std::string device_id_;
  // Heartbeats come in, and the sockets of conversations go out.
  const FileDescriptor socket_;

  absl::once_flag killing_;
  // Written before `dead_` is notified, and read after.
  absl::Status cause_;
  absl::Notification dead_;
  std::atomic<bool> exited_ = false;
  std::atomic<int64_t> idle_beats_ = 0;
  std::jthread thread_;
};

// A request to a worker, and all that follows from it. A worker may hold many at once. If it dies,
// its conversations fail with the cause. Not thread-safe.
class Conversation {
 public:
  // For a request whose only reply is empty.
  static absl::Status Ask(std::shared_ptr<JobWorker> worker, const wire::Request& request);

  static absl::StatusOr<Conversation> Begin(std::shared_ptr<JobWorker> worker,
                                            const wire::Request& request);
  Conversation(Conversation&&) = default;
  // Waits until the worker has let go of the storages that the request names.
  ~Conversation();

  absl::Status Write(absl::string_view bytes);
  // `meanwhile` is called at short intervals. A reply of INTERNAL kills the worker.
  absl::StatusOr<std::string> Read(absl::FunctionRef<void()> meanwhile = [] {});
  void AskToEnd();

 private:
  Conversation(std::shared_ptr<JobWorker> worker, FileDescriptor socket);

  // The Patience of one move, which has taken `waited` so far.
  absl::Status WaitLonger(absl::Duration& waited);
  // Why the worker took no more, if `sent` says that it did not.
  absl::Status Explain(const absl::Status& sent);

  std::shared_ptr<JobWorker> worker_;
  FileDescriptor socket_;
};

}  // namespace stencild::server

#endif  // STENCILD_SERVER_JOBS_DEVICES_JOB_WORKER_H_

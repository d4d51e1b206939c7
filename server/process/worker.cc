#include "server/process/worker.h"

#include <poll.h>
#include <sys/wait.h>

#include <utility>

#include "absl/time/clock.h"
#include "base/status.h"
#include "server/process/spawn.h"
#include "server/process/worker_protocol.h"

namespace stencild::server {

absl::StatusOr<std::unique_ptr<Worker>> Worker::Start(const WorkerOptions& options) {
  ASSIGN_OR_RETURN(SocketPair sockets, SocketPair::Make());
  ASSIGN_OR_RETURN(const pid_t process, Spawn(options.command, sockets.theirs.get()));
  std::unique_ptr<Worker> worker(new Worker(options, process, std::move(sockets.ours)));
  RETURN_IF_ERROR(LimitMemory(process, options.memory_limit));
  return worker;
}

Worker::Worker(WorkerOptions options, pid_t process, FileDescriptor socket)
    : options_(std::move(options)), process_(process), socket_(std::move(socket)) {}

bool Worker::IsAlive() const {
  pollfd hang_up = {.fd = socket_.get(), .events = POLLRDHUP};
  return process_ != 0 && poll(&hang_up, 1, 0) == 0;
}

absl::StatusOr<std::string> Worker::Ask(std::string request, const std::stop_token& give_up) {
  const absl::Time deadline = absl::Now() + options_.time_limit;
  const auto patience = [&] {
    if (give_up.stop_requested()) return absl::UnavailableError("the daemon is stopping");
    if (absl::Now() < deadline) return absl::OkStatus();
    return absl::DeadlineExceededError(
        absl::StrCat("the compiler exceeded the daemon's --time-limit of ",
                     absl::FormatDuration(options_.time_limit)));
  };
  const absl::Status sent =
      Send(socket_.get(), absl::StatusCode::kOk, std::exchange(request, {}), patience);
  absl::StatusOr<Message> reply = sent.ok() ? Receive(socket_.get(), patience) : sent;
  if (!reply.ok()) {
    const int wait_status = End();
    return absl::IsAborted(reply.status()) ? ExplainDeath(wait_status) : reply.status();
  }
  if (reply->code != absl::StatusCode::kOk) return absl::Status(reply->code, reply->bytes);
  return std::move(reply->bytes);
}

int Worker::End() { return process_ == 0 ? 0 : KillAndReap(std::exchange(process_, 0)); }

absl::Status Worker::ExplainDeath(int wait_status) const {
  if (WIFEXITED(wait_status) && WEXITSTATUS(wait_status) == kOutOfMemory) {
    // RESOURCE_EXHAUSTED would make clients retry, so use another code.
    return absl::FailedPreconditionError(
        absl::StrCat("the compiler ran out of memory under the daemon's --memory-limit of ",
                     options_.memory_limit >> 20, " MiB"));
  }
  return absl::InternalError(absl::StrCat("the compiler crashed (", DescribeEnd(wait_status),
                                          "); the daemon's log may say why"));
}

}  // namespace stencild::server

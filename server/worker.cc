#include "server/worker.h"

#include <poll.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <utility>

#include "absl/time/clock.h"
#include "base/status.h"
#include "server/worker_protocol.h"

namespace stencild::server {
namespace {

// The child keeps the daemon's mask of signals. So a SIGINT or SIGTERM for the whole process group
// leaves it running while the daemon drains.
absl::StatusOr<pid_t> Spawn(std::vector<std::string> command, int socket) {
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_adddup2(&files, socket, kWorkerSocket);
  posix_spawn_file_actions_addclosefrom_np(&files, STDERR_FILENO + 1);
  std::vector<char*> words;
  for (std::string& word : command) words.push_back(word.data());
  words.push_back(nullptr);
  pid_t child = 0;
  const int error = posix_spawn(&child, words[0], &files, nullptr, words.data(), environ);
  posix_spawn_file_actions_destroy(&files);
  if (error != 0) return absl::InternalError(absl::StrCat(command[0], ": ", std::strerror(error)));
  return child;
}

// Unlike RLIMIT_AS, this leaves out LLVM's code and the address space that malloc only reserves.
absl::Status LimitMemory(pid_t process, rlim_t bytes) {
  rlimit limit{};
  getrlimit(RLIMIT_DATA, &limit);
  limit.rlim_cur = std::min(limit.rlim_cur, bytes);
  if (prlimit(process, RLIMIT_DATA, &limit, nullptr) == 0) return absl::OkStatus();
  return absl::InternalError(absl::StrCat("cannot limit its memory: ", std::strerror(errno)));
}

}  // namespace

absl::StatusOr<std::unique_ptr<Worker>> Worker::Start(const WorkerOptions& options) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    return absl::InternalError(absl::StrCat("cannot create a socket: ", std::strerror(errno)));
  }
  FileDescriptor ours(ends[0]);
  const FileDescriptor theirs(ends[1]);
  const timeval check_interval = absl::ToTimeval(absl::Milliseconds(50));
  for (const int timeout : {SO_RCVTIMEO, SO_SNDTIMEO}) {
    setsockopt(ours.get(), SOL_SOCKET, timeout, &check_interval, sizeof(check_interval));
  }
  ASSIGN_OR_RETURN(const pid_t process, Spawn(options.command, theirs.get()));
  std::unique_ptr<Worker> worker(new Worker(options, process, std::move(ours)));
  if (options.memory_limit > 0) RETURN_IF_ERROR(LimitMemory(process, options.memory_limit));
  return worker;
}

Worker::Worker(WorkerOptions options, pid_t process, FileDescriptor socket)
    : options_(std::move(options)), process_(process), socket_(std::move(socket)) {}

bool Worker::IsAlive() const {
  pollfd hang_up = {.fd = socket_.get(), .events = POLLRDHUP};
  return process_ != 0 && poll(&hang_up, 1, 0) == 0;
}

absl::StatusOr<std::string> Worker::Ask(std::string request, const absl::Notification& give_up) {
  const absl::Time deadline = absl::Now() + options_.time_limit;
  const auto patience = [&] {
    if (give_up.HasBeenNotified()) return absl::UnavailableError("the daemon is stopping");
    if (absl::Now() < deadline) return absl::OkStatus();
    return absl::DeadlineExceededError(
        absl::StrCat("the compiler exceeded the daemon's --time-limit of ",
                     absl::FormatDuration(options_.time_limit)));
  };
  const absl::Status sent = Send(socket_.get(), {.bytes = std::move(request)}, patience);
  absl::StatusOr<Message> reply = sent.ok() ? Receive(socket_.get(), patience) : sent;
  if (!reply.ok()) {
    const int wait_status = End();
    return absl::IsAborted(reply.status()) ? ExplainDeath(wait_status) : reply.status();
  }
  if (reply->code != absl::StatusCode::kOk) return absl::Status(reply->code, reply->bytes);
  return std::move(reply->bytes);
}

int Worker::End() {
  int status = 0;
  if (const pid_t process = std::exchange(process_, 0); process != 0) {
    kill(process, SIGKILL);
    TEMP_FAILURE_RETRY(waitpid(process, &status, 0));
  }
  return status;
}

absl::Status Worker::ExplainDeath(int wait_status) const {
  if (WIFEXITED(wait_status) && WEXITSTATUS(wait_status) == kOutOfMemory) {
    // Not RESOURCE_EXHAUSTED, which would have clients try again.
    return absl::FailedPreconditionError(
        absl::StrCat("the compiler ran out of memory under the daemon's --memory-limit of ",
                     options_.memory_limit >> 20, " MiB"));
  }
  const std::string cause = WIFSIGNALED(wait_status)
                                ? strsignal(WTERMSIG(wait_status))
                                : absl::StrCat("exit status ", WEXITSTATUS(wait_status));
  return absl::InternalError(
      absl::StrCat("the compiler crashed (", cause, "); the daemon's log may say why"));
}

}  // namespace stencild::server

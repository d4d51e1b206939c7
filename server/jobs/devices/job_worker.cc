#include "server/jobs/devices/job_worker.h"

#include <sys/socket.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <utility>

#include "base/status.h"
#include "runtime/platform.h"
#include "server/jobs/devices/heartbeat.h"
#include "server/log.h"
#include "server/process/spawn.h"

namespace stencild::server {
namespace {

constexpr absl::Duration kHangTime = absl::Seconds(6);

absl::Status Hung(absl::string_view sign) {
  return absl::InternalError(
      absl::StrCat("the worker hung (", sign, " for ", absl::FormatDuration(kHangTime), ")"));
}

absl::Status ExplainDeath(int wait_status) {
  if (WIFEXITED(wait_status) && WEXITSTATUS(wait_status) == kOutOfMemory) {
    return absl::ResourceExhaustedError("the worker ran out of memory");
  }
  if (WIFSIGNALED(wait_status) && WTERMSIG(wait_status) == SIGKILL) {
    return absl::InternalError("the worker was killed, perhaps by a system that lacked memory");
  }
  return absl::InternalError(absl::StrCat("the worker crashed (", DescribeEnd(wait_status), ")"));
}

}  // namespace

absl::StatusOr<std::shared_ptr<JobWorker>> JobWorker::Start(const JobWorkerOptions& options,
                                                            const std::string& device_id) {
  ASSIGN_OR_RETURN(SocketPair sockets, SocketPair::Make());
  if (runtime::HasDriverInArtifact(device_id)) {
    ASSIGN_OR_RETURN(const FileDescriptor code, MemoryFile(options.sycl_code));
    RETURN_IF_ERROR(SendDescriptor(sockets.ours.get(), code.get(), WaitForever));
  }
  std::shared_ptr<JobWorker> worker(new JobWorker(options, device_id, std::move(sockets.ours)));
  worker->thread_ =
      std::jthread(&JobWorker::StartAndWatch, worker.get(), std::move(sockets.theirs));
  return worker;
}

JobWorker::JobWorker(JobWorkerOptions options, std::string device_id, FileDescriptor socket)
    : options_(std::move(options)), device_id_(std::move(device_id)), socket_(std::move(socket)) {}

JobWorker::~JobWorker() { Kill(absl::CancelledError("the worker is no longer needed")); }

absl::Status JobWorker::death() const {
  return dead_.HasBeenNotified() ? cause_ : absl::OkStatus();
}

void JobWorker::Kill(const absl::Status& cause) {
  absl::call_once(killing_, [&] {
    if (!absl::IsCancelled(cause) && !absl::IsUnavailable(cause)) {
      Log(Severity::kWarning, {"job_worker_lost", {{"device", device_id_}}}, "on ", device_id_,
          ", ", cause.message());
    }
    cause_ = cause;
    dead_.Notify();
    shutdown(socket_.get(), SHUT_RDWR);
  });
}

void JobWorker::StartAndWatch(FileDescriptor their_socket) {
  std::vector<std::string> command = options_.command;
  command.push_back(device_id_);
  const absl::StatusOr<pid_t> process = Spawn(std::move(command), their_socket.get());
  their_socket = {};
  absl::Status status = process.status();
  if (status.ok() && device_id_ == runtime::kHost)
    status = LimitMemory(*process, options_.cpu_memory_limit);
  if (status.ok()) {
    Watch();
  } else {
    Kill(Annotate(status, "cannot start a worker"));
  }
  if (process.ok()) Kill(ExplainDeath(KillAndReap(*process)));
  exited_ = true;
}

void JobWorker::Watch() {
  while (true) {
    absl::Duration silence;
    const auto patience = [&] {
      silence += kSocketTimeout;
      if (silence >= kHangTime) Kill(Hung("no sign of life"));
      return death();
    };
    Beat beat{};
    if (!ReceiveBytes(socket_.get(), {reinterpret_cast<char*>(&beat), 1}, patience).ok()) return;
    idle_beats_ = beat == Beat::kIdle ? idle_beats_ + 1 : 0;
  }
}

absl::Status JobWorker::CheckStillWaiting(absl::Duration waited) const {
  if (waited >= kHangTime && idle_beats_.load() * kBeatInterval >= kHangTime &&
      device_id_ == runtime::kHost) {
    return Hung("no work done");
  }
  if (waited < options_.step_limit) return absl::OkStatus();
  return absl::DeadlineExceededError(
      absl::StrCat("the worker exceeded the daemon's --step-limit of ",
                   absl::FormatDuration(options_.step_limit)));
}

absl::Status Conversation::Ask(std::shared_ptr<JobWorker> worker, const wire::Request& request) {
  ASSIGN_OR_RETURN(Conversation conversation, Begin(std::move(worker), request));
  return conversation.Read().status();
}

absl::StatusOr<Conversation> Conversation::Begin(std::shared_ptr<JobWorker> worker,
                                                 const wire::Request& request) {
  ASSIGN_OR_RETURN(SocketPair sockets, SocketPair::Make());
  const int control = worker->socket_.get();
  Conversation conversation(std::move(worker), std::move(sockets.ours));
  absl::Duration waited;
  const auto patience = [&] { return conversation.WaitLonger(waited); };
  absl::Status sent = SendDescriptor(control, sockets.theirs.get(), patience);
  sockets.theirs = {};
  if (sent.ok()) {
    sent = Send(conversation.socket_.get(), absl::StatusCode::kOk, request.SerializeAsString(),
                patience);
  }
  RETURN_IF_ERROR(conversation.Explain(sent));
  return conversation;
}

Conversation::Conversation(std::shared_ptr<JobWorker> worker, FileDescriptor socket)
    : worker_(std::move(worker)), socket_(std::move(socket)) {}

Conversation::~Conversation() {
  if (!socket_.valid()) return;
  AskToEnd();
  absl::Duration waited;
  const auto patience = [&] { return WaitLonger(waited); };
  std::array<char, 1 << 14> unwanted{};
  while (ReceiveBytes(socket_.get(), absl::MakeSpan(unwanted), patience).ok()) {
  }
}

absl::Status Conversation::Write(absl::string_view bytes) {
  absl::Duration waited;
  return Explain(SendBytes(socket_.get(), bytes, [&] { return WaitLonger(waited); }));
}

absl::StatusOr<std::string> Conversation::Read(absl::FunctionRef<void()> meanwhile) {
  absl::Duration waited;
  absl::StatusOr<Message> reply = Receive(socket_.get(), [&] {
    meanwhile();
    return WaitLonger(waited);
  });
  if (reply.ok() && reply->code == absl::StatusCode::kOk) return std::move(reply->bytes);
  if (reply.ok() && reply->code != absl::StatusCode::kInternal) {
    return absl::Status(reply->code, reply->bytes);
  }
  // A worker that has hung up is dying, and its exit status will say more.
  if (absl::IsAborted(reply.status())) worker_->dead_.WaitForNotificationWithTimeout(kHangTime);
  worker_->Kill(absl::InternalError(reply.ok() ? reply->bytes : "the worker broke off"));
  return worker_->death();
}

void Conversation::AskToEnd() { shutdown(socket_.get(), SHUT_WR); }

absl::Status Conversation::WaitLonger(absl::Duration& waited) {
  waited += kSocketTimeout;
  if (const absl::Status verdict = worker_->CheckStillWaiting(waited); !verdict.ok())
    worker_->Kill(verdict);
  return worker_->death();
}

absl::Status Conversation::Explain(const absl::Status& sent) {
  if (!absl::IsAborted(sent)) return sent;
  const absl::Status reply = Read().status();
  return reply.ok() ? absl::InternalError("the worker answered too early") : reply;
}

}  // namespace stencild::server

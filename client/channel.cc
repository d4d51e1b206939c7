#include "client/channel.h"

#include <poll.h>
#include <unistd.h>

#include <atomic>
#include <cstdlib>
#include <optional>
#include <string>

#include "absl/time/clock.h"
#include "base/os/environment.h"
#include "base/os/file.h"
#include "base/os/linux_abi.h"
#include "base/status.h"
#include "client/locations.h"
#include "rpc/protocol.h"
#include "stencild/v1/service.grpc.pb.h"

namespace stencild {
namespace {

using Stub = v1::Daemon::Stub;

// This limit stops a request that crashes the daemon from being repeated forever.
constexpr int kMaxReconnections = 3;
// This is longer than a daemon's default time to drain.
constexpr absl::Duration kStopTimeout = absl::Minutes(1);

// A value of CUDA_VISIBLE_DEVICES, which may be unset.
using VisibleGpus = std::optional<std::string>;

VisibleGpus OwnGpus() {
  const char* value = std::getenv("CUDA_VISIBLE_DEVICES");
  return value == nullptr ? VisibleGpus() : value;
}

VisibleGpus GpusOf(const v1::IdentifyResponse& daemon) {
  return daemon.has_cuda_visible_devices() ? daemon.cuda_visible_devices() : VisibleGpus();
}

std::string Show(const VisibleGpus& gpus) { return gpus ? "'" + *gpus + "'" : "unset"; }

bool HidesAll(const VisibleGpus& gpus) { return gpus == "" || gpus == "-1"; }

// Slurm gives each of its jobs a GPU that is called 0, so their CUDA_VISIBLE_DEVICES are equal. It
// leaves the variable unset for a job without GPUs.
bool HasGpusOfAnotherSlurmJob(const v1::IdentifyResponse& daemon) {
  const VisibleGpus gpus = GpusOf(daemon);
  const std::string own = EnvironmentVariable("SLURM_JOB_ID");
  return gpus && !HidesAll(gpus) && !own.empty() && !daemon.slurm_job().empty() &&
         daemon.slurm_job() != own;
}

// Returns whether to replace a daemon for the sake of its GPUs. One that sees no GPU and holds no
// buffers was probably started only to compile, for example by a worker of GT4Py's build pool.
bool ShouldGiveWay(const v1::IdentifyResponse& daemon) {
  const VisibleGpus gpus = GpusOf(daemon);
  return gpus != OwnGpus() && HidesAll(gpus) && !daemon.holds_buffers();
}

// Returns a channel to the daemon, or null if none is running or it has to be replaced.
absl::StatusOr<Channel> ConnectIfUsable(const UserDaemon& daemon) {
  const std::optional<pid_t> listener = Listener(daemon.address());
  if (!listener) return nullptr;
  ASSIGN_OR_RETURN(Channel channel, Dial(daemon.address(), {}));
  const absl::StatusOr<v1::IdentifyResponse> identity = Identify(channel, daemon.address());
  if (identity.ok()) {
    const bool is_current = identity->version() == STENCILD_VERSION && !daemon.RunsDeletedProgram();
    // A daemon of another version is kept while it holds buffers, which would otherwise be lost.
    return (is_current || identity->holds_buffers()) && !identity->stopping() ? channel : nullptr;
  }
  const bool has_just_exited = Listener(daemon.address()) != listener;
  if (has_just_exited) return nullptr;
  return identity.status();
}

absl::Status StartAfresh(const UserDaemon& daemon) {
  if (Listener(daemon.address())) {
    // The daemon may exit by itself before it receives the request.
    const absl::Status stopped = Stop(daemon.address());
    if (Listener(daemon.address())) RETURN_IF_ERROR(stopped);
  }
  return daemon.Start();
}

}  // namespace

absl::Status CheckNotForked() {
  static std::atomic<pid_t> first_user = 0;
  pid_t user = 0;
  if (first_user.compare_exchange_strong(user, getpid()) || user == getpid()) {
    return absl::OkStatus();
  }
  return absl::FailedPreconditionError(
      "cannot reach the daemon from a process that was forked after its parent had connected: "
      "compile before the fork, or start the process afresh (in Python, with 'spawn')");
}

absl::StatusOr<Channel> Connect(const Address& address) {
  ASSIGN_OR_RETURN(Channel channel, Dial(address, OwnCredentials()));
  RETURN_IF_ERROR(Identify(channel, address).status());
  return channel;
}

absl::StatusOr<Channel> Connect(const UserDaemon& daemon) {
  ASSIGN_OR_RETURN(Channel channel, ConnectIfUsable(daemon));
  if (channel != nullptr) return channel;
  RETURN_IF_ERROR(daemon.Exclusively([&]() -> absl::Status {
    // Another client may have started the daemon while we waited for the lock.
    ASSIGN_OR_RETURN(channel, ConnectIfUsable(daemon));
    if (channel != nullptr) return absl::OkStatus();
    RETURN_IF_ERROR(StartAfresh(daemon));
    ASSIGN_OR_RETURN(channel, Connect(daemon.address()));
    return absl::OkStatus();
  }));
  return channel;
}

absl::Status Stop(const Address& address) {
  ASSIGN_OR_RETURN(const Channel channel, Dial(address, OwnCredentials()));
  ASSIGN_OR_RETURN(const v1::IdentifyResponse stopped, Identify(channel, address));
  // The daemon closes its cache after its socket. So if we can see its process, we wait for that to
  // exit.
  const FileDescriptor process(
      static_cast<int>(syscall(linux_abi::kPidfdOpen, Listener(address).value_or(0), 0)));
  grpc::ClientContext context;
  context.set_deadline(absl::ToChronoTime(absl::Now() + kIdentifyTimeout));
  v1::StopResponse response;
  // The daemon may exit before its reply arrives.
  if (absl::Status asked = FromGrpc(Stub(channel).Stop(&context, {}, &response));
      !asked.ok() && !absl::IsUnavailable(asked) && !absl::IsCancelled(asked)) {
    return asked;
  }

  const absl::Time deadline = absl::Now() + kStopTimeout;
  while (absl::Now() < deadline) {
    const absl::StatusOr<v1::IdentifyResponse> identity = Identify(channel, address);
    const bool answers = identity.ok() && identity->process_id() == stopped.process_id();
    pollfd exit = {.fd = process.get(), .events = POLLIN};
    if (!answers && (!process.valid() || poll(&exit, 1, 0) > 0)) return absl::OkStatus();
    absl::SleepFor(absl::Milliseconds(5));
  }
  return absl::DeadlineExceededError(
      absl::StrCat("the daemon at ", address.ToString(), " is still finishing its work"));
}

absl::StatusOr<Destination> ChooseDestination(const std::string& address) {
  Destination destination;
  ASSIGN_OR_RETURN(destination.strict, IsStrict());
  const std::string text = address.empty() ? EnvironmentVariable("STENCILD_ADDRESS") : address;
  if (text.empty()) {
    ASSIGN_OR_RETURN(destination.own, UserDaemon::Locate());
    destination.address = destination.own->address();
  } else {
    ASSIGN_OR_RETURN(destination.address, Address::Parse(text));
  }
  return destination;
}

absl::StatusOr<Channel> Caller::ChannelOtherThan(const Channel& broken) {
  const absl::MutexLock lock(&mutex_);
  if (channel_ == broken) {
    ASSIGN_OR_RETURN(channel_, destination_.own ? Connect(*destination_.own) : Connect(address()));
  }
  return channel_;
}

absl::Status Caller::CheckSameGpus() {
  if (!destination_.own) return absl::OkStatus();
  ASSIGN_OR_RETURN(v1::IdentifyResponse daemon, Call(&Stub::Identify));
  if (ShouldGiveWay(daemon)) {
    const auto replace = [&]() -> absl::Status {
      // Another client may have replaced it, or made a buffer, while we waited.
      ASSIGN_OR_RETURN(const Channel channel, Dial(address(), {}));
      const absl::StatusOr<v1::IdentifyResponse> now = Identify(channel, address());
      return now.ok() && ShouldGiveWay(*now) ? StartAfresh(*destination_.own) : absl::OkStatus();
    };
    RETURN_IF_ERROR(destination_.own->Exclusively(replace));
    ASSIGN_OR_RETURN(daemon, Call(&Stub::Identify));
  }
  if (HasGpusOfAnotherSlurmJob(daemon)) {
    return absl::FailedPreconditionError(absl::StrCat(
        "your daemon belongs to the Slurm job ", daemon.slurm_job(),
        ", so it would use that job's GPUs\n"
        "  give each Slurm job its own STENCILD_CACHE_DIR to get a daemon for each, or "
        "run 'stencilctl stop' if that job has ended"));
  }
  if (GpusOf(daemon) == OwnGpus()) return absl::OkStatus();
  return absl::FailedPreconditionError(absl::StrCat(
      "CUDA_VISIBLE_DEVICES is ", Show(OwnGpus()), " here, but was ", Show(GpusOf(daemon)),
      " when your daemon started, so it would use other GPUs\n"
      "  run 'stencilctl stop', which ends its jobs and drops its buffers, or set another "
      "STENCILD_CACHE_DIR to get a second daemon"));
}

absl::Status Caller::Repeat(
    absl::FunctionRef<absl::Status(const Channel&, grpc::ClientContext&)> attempt) {
  RETURN_IF_ERROR(CheckNotForked());
  Channel channel;
  for (int reconnections = 0;; ++reconnections) {
    ASSIGN_OR_RETURN(channel, ChannelOtherThan(channel));
    grpc::ClientContext context;
    absl::Status status = attempt(channel, context);
    if (!absl::IsUnavailable(status)) return status;
    if (reconnections == kMaxReconnections) {
      return Annotate(status, "lost the daemon at " + address().ToString());
    }
  }
}

}  // namespace stencild

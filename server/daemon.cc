#include "server/daemon.h"

#include <sys/resource.h>

#include <csignal>
#include <cstring>
#include <filesystem>
#include <memory>
#include <system_error>
#include <utility>

#include "absl/time/clock.h"
#include "base/status.h"
#include "grpcpp/ext/proto_server_reflection_plugin.h"
#include "grpcpp/health_check_service_interface.h"
#include "grpcpp/impl/service_type.h"
#include "grpcpp/resource_quota.h"
#include "grpcpp/security/server_credentials.h"
#include "grpcpp/server.h"
#include "grpcpp/server_builder.h"
#include "grpcpp/server_posix.h"
#include "proto/address.h"
#include "proto/rpc.h"
#include "server/gate.h"
#include "server/jobs/service.h"
#include "server/log.h"
#include "server/peers.h"
#include "server/service.h"
#include "server/unix_listener.h"

namespace stencild::server {
namespace {

namespace fs = std::filesystem;

// Each call takes a thread. Beyond these, gRPC answers RESOURCE_EXHAUSTED.
constexpr int kMaxThreads = 2048;
constexpr absl::Duration kCheckInterval = absl::Milliseconds(100);
// For a client that has just been given a digest to come back for the artifact.
constexpr absl::Duration kTimeToFetch = absl::Milliseconds(250);
// For one whose job has just ended to come back for its buffers.
constexpr absl::Duration kTimeToDownload = absl::Seconds(1);
// For the last replies to leave. Idle clients never acknowledge a shutdown, so it is often spent.
constexpr absl::Duration kTimeToFlush = absl::Milliseconds(100);

absl::Status CheckListenable(const Address& address) {
  const std::string refusal = "cannot listen on " + address.ToString() + ": ";
  if (!address.is_unix()) {
    if (address.IsLoopback()) return absl::OkStatus();
    return Invalid(refusal,
                   "stencild has no authentication, so it accepts only unix:PATH and loopback "
                   "(127.0.0.1, [::1] or localhost)");
  }
  std::error_code ignored;
  if (fs::exists(fs::symlink_status(address.path, ignored)) &&
      !fs::is_socket(address.path, ignored)) {
    return Invalid(refusal, "a file that is not a socket is in the way");
  }
  // Listening removes any socket that it finds, stale or not.
  if (Listener(address)) return absl::AlreadyExistsError(refusal + "another process listens there");
  return absl::OkStatus();
}

// Returns the signals that ask the daemon to stop, which it has blocked.
sigset_t PrepareProcess() {
  // A closed log or a file that cannot grow is an error to report, and no reason to die.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  // If this were ignored, nothing would tell why a worker ended.
  std::signal(SIGCHLD, SIG_DFL);
  // Every client takes a descriptor, and the usual soft limit is 1,024.
  if (rlimit files{}; getrlimit(RLIMIT_NOFILE, &files) == 0) {
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
  }
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGTERM);
  sigaddset(&signals, SIGINT);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  return signals;
}

struct Endpoint {
  std::unique_ptr<grpc::Server> server;
  // Null for TCP. It hands connections to the server, and so goes first.
  std::unique_ptr<UnixListener> listener;
};

// Fills in the port, if that was zero.
absl::StatusOr<Endpoint> Listen(Address& address, absl::Span<grpc::Service* const> services,
                                Peers& peers) {
  grpc::EnableDefaultHealthCheckService(true);
  grpc::reflection::InitProtoReflectionServerBuilderPlugin();
  grpc::ServerBuilder builder;
  int port = 0;
  if (!address.is_unix()) {
    builder.AddListeningPort(address.ToUri(), grpc::InsecureServerCredentials(), &port);
  }
  for (grpc::Service* service : services) builder.RegisterService(service);
  builder.SetMaxReceiveMessageSize(kMaxRequestBytes);
  builder.SetResourceQuota(grpc::ResourceQuota().SetMaxThreads(kMaxThreads));
  // Or else two daemons could take one port, and share its clients.
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
  // Clients ping while they wait for a compilation.
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_PING_STRIKES, 0);
  Endpoint endpoint = {.server = builder.BuildAndStart()};
  grpc::Server* server = endpoint.server.get();
  if (server == nullptr) return absl::UnavailableError("the port is taken or not allowed");
  for (const char* name : {"stencild.v1.Daemon", "stencild.v1.Jobs"}) {
    server->GetHealthCheckService()->SetServingStatus(name, true);
  }
  if (!address.is_unix()) {
    address.port = port;
    return endpoint;
  }
  const auto adopt = [server, &peers](FileDescriptor connection) {
    ASSIGN_OR_RETURN(const int descriptor, peers.Admit(std::move(connection)));
    grpc::AddInsecureChannelFromFd(server, descriptor);
    return absl::OkStatus();
  };
  ASSIGN_OR_RETURN(endpoint.listener, UnixListener::Open(address.path, adopt));
  return endpoint;
}

std::string AwaitReasonToStop(const sigset_t& signals, const Gate& gate, JobService& jobs,
                              const Address& address, absl::Duration idle_exit) {
  const timespec interval = absl::ToTimespec(kCheckInterval);
  while (true) {
    if (const int signal = sigtimedwait(&signals, nullptr, &interval); signal > 0) {
      return strsignal(signal);
    }
    if (gate.closed()) return "a client asked";
    if (idle_exit == absl::ZeroDuration()) continue;
    if (gate.IdleTime() >= idle_exit && !jobs.HoldsBuffers()) {
      return "idle for " + absl::FormatDuration(idle_exit);
    }
    // No new client can find this daemon, and it keeps its successor out of the cache.
    if (std::error_code ignored; address.is_unix() && !fs::exists(address.path, ignored)) {
      return "the socket was removed";
    }
  }
}

void Drain(Endpoint& endpoint, Gate& gate, CompileQueue& queue, JobService& jobs,
           absl::Duration limit) {
  gate.Close();
  endpoint.server->GetHealthCheckService()->Shutdown();
  const absl::Time deadline = absl::Now() + limit;
  while (gate.IdleTime() < (jobs.HoldsBuffers() ? kTimeToDownload : kTimeToFetch) &&
         absl::Now() < deadline) {
    absl::SleepFor(absl::Milliseconds(10));
  }
  jobs.Abandon();
  queue.Abandon();
  endpoint.listener.reset();
  endpoint.server->Shutdown(absl::ToChronoTime(absl::Now() + kTimeToFlush));
}

}  // namespace

absl::Status RunDaemon(DaemonOptions options, absl::FunctionRef<void()> ready) {
  ASSIGN_OR_RETURN(Address address, Address::Parse(options.listen));
  RETURN_IF_ERROR(CheckListenable(address));
  const sigset_t signals = PrepareProcess();

  options.cache.report = [](const absl::Status& fault) {
    Log(Severity::kWarning, fault.message());
  };
  ASSIGN_OR_RETURN(const auto cache, cache::Cache::Open(options.cache));
  CompileQueue queue(*cache, options.queue);
  Gate gate;
  Peers peers;
  const std::unique_ptr<JobService> jobs =
      JobService::New(options.jobs, options.cache.folder, *cache, queue, gate, peers);
  const std::unique_ptr<grpc::Service> service = NewService(*cache, queue, gate, peers, *jobs);
  absl::StatusOr<Endpoint> endpoint = Listen(address, {service.get(), &jobs->calls()}, peers);
  if (!endpoint.ok()) return Annotate(endpoint.status(), "cannot listen on " + address.ToString());
  Log(Severity::kInfo, "version " STENCILD_VERSION ", cache in ", options.cache.folder,
      ", listening on ", address.ToString());
  ready();

  Log(Severity::kInfo,
      "stopping: ", AwaitReasonToStop(signals, gate, *jobs, address, options.idle_exit));
  Drain(*endpoint, gate, queue, *jobs, options.drain_limit);
  return absl::OkStatus();
}

}  // namespace stencild::server

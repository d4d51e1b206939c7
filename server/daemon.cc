#include "server/daemon.h"

#include <malloc.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstring>
#include <filesystem>
#include <functional>
#include <memory>
#include <system_error>
#include <utility>

#include "absl/strings/str_join.h"
#include "absl/time/clock.h"
#include "base/os/mounts.h"
#include "base/status.h"
#include "grpcpp/health_check_service_interface.h"
#include "server/compile/miss_explainer.h"
#include "server/daemon_state.h"
#include "server/log.h"
#include "server/metrics.h"
#include "server/rpc/endpoint.h"
#include "server/rpc/library_logs.h"
#include "server/rpc/service.h"

namespace stencild::server {
namespace {

namespace fs = std::filesystem;

constexpr absl::Duration kCheckInterval = absl::Milliseconds(100);
// How long a draining daemon waits for a client that has just received a digest to fetch the
// artifact.
constexpr absl::Duration kTimeToFetch = absl::Milliseconds(250);
// How long it waits for a client whose job has just ended to download its buffers.
constexpr absl::Duration kTimeToDownload = absl::Seconds(1);
// How long it waits for the last replies to be sent. Idle clients never acknowledge a shutdown, so
// all of this time often passes.
constexpr absl::Duration kTimeToFlush = absl::Milliseconds(100);

absl::StatusOr<std::optional<Address>> MetricsAddress(const DaemonOptions& options) {
  if (options.metrics_listen.empty()) return std::nullopt;
  ASSIGN_OR_RETURN(Address address, Address::Parse(options.metrics_listen));
  if (address.is_unix() || address.tls) return Invalid("--metrics-listen takes HOST:PORT alone");
  if (!address.IsLoopback() && !options.public_metrics) {
    return Invalid("the metrics have neither TLS nor authentication, so serving them on ",
                   address.ToString(), " needs --public-metrics");
  }
  return address;
}

// Sets a private umask, and fails if another user could write to `folder`. Anyone who can write to
// the cache controls the code that clients run.
absl::Status KeepPrivate(const std::string& folder) {
  umask(S_IRWXG | S_IRWXO);
  struct stat status{};
  if (stat(folder.c_str(), &status) != 0 ||
      (status.st_uid == geteuid() && (status.st_mode & (S_IWGRP | S_IWOTH)) == 0)) {
    return absl::OkStatus();
  }
  return absl::PermissionDeniedError("the cache's folder " + folder +
                                     " must be yours, and nobody else's to write to (chmod go-w)");
}

// Sets up signals, logging and resource limits. Returns the signals that stop the daemon. They are
// now blocked, for AwaitReasonToStop() to receive.
sigset_t PrepareProcess() {
  // A closed log or a file that cannot grow should cause an error, not kill the daemon.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  // If SIGCHLD were ignored, waitpid() could not report why a worker ended.
  std::signal(SIGCHLD, SIG_DFL);
  CaptureLibraryLogs();
  // Fix the thresholds, so that large blocks return to the system when they are freed. By default,
  // malloc raises the threshold to the largest block that it has seen.
  mallopt(M_MMAP_THRESHOLD, 4 << 20);
  mallopt(M_TRIM_THRESHOLD, 16 << 20);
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

std::string AwaitReasonToStop(const sigset_t& signals, const DrainGate& gate, JobService& jobs,
                              const std::vector<Address>& addresses, absl::Duration idle_exit) {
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
    // Without its sockets, no new client can reach this daemon, and its lock on the cache would
    // keep a new daemon from starting.
    const auto is_gone = [](const Address& address) {
      std::error_code ignored;
      return address.is_unix() && !fs::exists(address.path, ignored);
    };
    if (std::ranges::all_of(addresses, is_gone)) return "the socket was removed";
  }
}

void Drain(Endpoint& endpoint, DrainGate& gate, CompileQueue& queue, JobService& jobs,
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
  endpoint.listeners.clear();
  endpoint.server->Shutdown(absl::ToChronoTime(absl::Now() + kTimeToFlush));
}

// Listens and serves until there is a reason to stop, and then drains.
absl::Status Serve(const DaemonOptions& options, std::vector<Address> addresses,
                   const DaemonState& state, const sigset_t& signals,
                   absl::FunctionRef<void()> ready) {
  const std::unique_ptr<grpc::Service> service = NewService(state, options.verifier);
  ASSIGN_OR_RETURN(Endpoint endpoint, Listen(addresses, options.socket_mode, options.client_timeout,
                                             {service.get(), &state.jobs.calls()}, state.guard));
  const std::string list = absl::StrJoin(
      addresses, ", ", [](std::string* out, const Address& each) { *out += each.ToString(); });
  Log(Severity::kInfo, {"listening", {{"addresses", list}, {"version", STENCILD_VERSION}}},
      "version " STENCILD_VERSION ", cache in ", options.cache.folder, ", listening on ", list);
  ready();

  Log(Severity::kInfo, {"stopping"}, "stopping: ",
      AwaitReasonToStop(signals, state.gate, state.jobs, addresses, options.idle_exit));
  Drain(endpoint, state.gate, state.queue, state.jobs, options.drain_limit);
  return absl::OkStatus();
}

absl::StatusOr<std::unique_ptr<cache::Cache>> OpenCache(cache::CacheOptions options) {
  options.report = [](const absl::Status& fault) {
    Log(Severity::kWarning, {"cache_fault"}, fault.message());
  };
  if (!IsOnLocalMount(options.folder)) {
    Log(Severity::kWarning, {"cache_on_network"}, options.folder,
        " may be on a network mount, where SQLite can hang: keep the cache on a local disk");
  }
  return cache::Cache::Open(std::move(options));
}

}  // namespace

absl::Status RunDaemon(DaemonOptions options, absl::FunctionRef<void()> ready) {
  ASSIGN_OR_RETURN(std::vector<Address> addresses, CheckListenable(options.listen, options.access));
  ASSIGN_OR_RETURN(std::optional<Address> metrics_address, MetricsAddress(options));
  ASSIGN_OR_RETURN(const std::unique_ptr<Guard> guard, Guard::Open(options.access));
  if (options.access.is_private) RETURN_IF_ERROR(KeepPrivate(options.cache.folder));
  const sigset_t signals = PrepareProcess();

  std::unique_ptr<Upstreams> upstreams;
  UpstreamTuning upstream_tuning;
  if (!options.upstream.addresses.empty()) {
    ASSIGN_OR_RETURN(upstreams, Upstreams::Open(options.upstream));
    options.queue.upstream = std::bind_front(&Upstreams::Fetch, upstreams.get());
    upstream_tuning = {std::bind_front(&Upstreams::GetTuning, upstreams.get()),
                       std::bind_front(&Upstreams::RecordTuning, upstreams.get())};
  }
  const std::shared_ptr<Metrics> metrics = Metrics::New();
  options.queue.observe = std::bind_front(&Metrics::ObserveCompilation, metrics);
  ASSIGN_OR_RETURN(const auto cache, OpenCache(options.cache));
  MissExplainer explainer(*cache);
  options.queue.explain_miss = std::bind_front(&MissExplainer::Explain, &explainer);
  CompileQueue queue(*cache, options.queue);
  Tunings tunings(*cache, std::move(upstream_tuning));
  DrainGate gate;
  const std::unique_ptr<JobService> jobs =
      JobService::New(options.jobs, options.cache.folder, *cache, queue, tunings, gate, *guard);
  const DaemonState state = {*cache, queue, tunings, gate, *guard, *jobs, upstreams.get()};

  absl::StatusOr<std::shared_ptr<void>> page = nullptr;
  if (metrics_address) {
    page = metrics->Expose(*metrics_address, state);
    const std::string address = metrics_address->ToString();
    if (!page.ok()) return Annotate(page.status(), "cannot serve the metrics on " + address);
    Log(Severity::kInfo, {"metrics", {{"address", address}}}, "metrics are at http://", address,
        "/metrics");
  }
  return Serve(options, std::move(addresses), state, signals, ready);
}

}  // namespace stencild::server

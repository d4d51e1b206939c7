#include "stencild/client/connection.h"

#include <chrono>
#include <cstdio>
#include <tuple>
#include <utility>

#include "absl/time/clock.h"
#include "base/status.h"
#include "base/text.h"
#include "client/channel.h"
#include "client/interrupt_check.h"
#include "rpc/backoff.h"
#include "rpc/protocol.h"
#include "stencild/v1/service.grpc.pb.h"

namespace stencild {
namespace {

using Stub = v1::Daemon::Stub;

constexpr absl::Duration kQueuePatience = absl::Minutes(10);

constexpr std::chrono::milliseconds kTimeBetweenInterruptChecks(50);

absl::Status Interruption() { return absl::CancelledError("the compilation was interrupted"); }

// Makes the Compile RPC, and cancels it if `interrupt_check` asks for that.
absl::Status AwaitCompilation(const Channel& channel, grpc::ClientContext& context,
                              const v1::CompileRequest& request, v1::CompileResponse& response) {
  grpc::CompletionQueue queue;
  grpc::Status status;
  const auto call = Stub(channel).AsyncCompile(&context, request, &queue);
  call->Finish(&response, &status, &status);

  bool is_interrupted = false;
  void* tag = nullptr;
  bool ok = false;
  while (
      queue.AsyncNext(&tag, &ok, std::chrono::system_clock::now() + kTimeBetweenInterruptChecks) ==
      grpc::CompletionQueue::TIMEOUT) {
    if (is_interrupted || !IsInterrupted()) continue;
    is_interrupted = true;
    context.TryCancel();
  }
  // gRPC demands that a queue is shut down and drained before it is destroyed.
  queue.Shutdown();
  queue.Next(&tag, &ok);
  return is_interrupted ? Interruption() : FromGrpc(status);
}

}  // namespace

absl::StatusOr<std::shared_ptr<Connection>> Connection::Open(const std::string& address) {
  RETURN_IF_ERROR(CheckNotForked());
  ASSIGN_OR_RETURN(Destination destination, ChooseDestination(address));
  auto caller = std::make_unique<Caller>(std::move(destination));
  RETURN_IF_ERROR(caller->ChannelOtherThan(nullptr).status());
  return std::shared_ptr<Connection>(new Connection(std::move(caller)));
}

absl::StatusOr<bool> Connection::StopDaemon(const std::string& address) {
  RETURN_IF_ERROR(CheckNotForked());
  ASSIGN_OR_RETURN(const Destination destination, ChooseDestination(address));
  if (destination.own && !Listener(destination.address)) return false;
  RETURN_IF_ERROR(Stop(destination.address));
  return true;
}

Connection::Connection(std::unique_ptr<Caller> caller) : caller_(std::move(caller)) {}

Connection::~Connection() {
  // In a forked child, closing the channel would shut the socket that the parent still uses, or
  // hang.
  if (!CheckNotForked().ok()) std::ignore = caller_.release();
}

std::string Connection::address() const { return caller_->address().ToString(); }

absl::StatusOr<CompileReceipt> Connection::Compile(const v1::Program& program,
                                                   const v1::Variant& variant,
                                                   const std::string& stage) {
  ASSIGN_OR_RETURN(const v1::CompileResponse response, Request(program, variant, stage));
  return CompileReceipt{response.key(), response.digest(), response.cache_hit()};
}

absl::StatusOr<v1::CompileResponse> Connection::Request(const v1::Program& program,
                                                        const v1::Variant& variant,
                                                        const std::string& stage) {
  v1::CompileRequest request;
  *request.mutable_program() = program;
  *request.mutable_variant() = variant;
  request.set_stage(stage);
  request.set_cached_only(caller_->strict());
  // gRPC would refuse a large request only after sending it, and with the code that also means a
  // full queue.
  if (const size_t size = request.ByteSizeLong(); size > kMaxRequestBytes) {
    return Invalid("the program takes ", size, " bytes, and the limit is ", kMaxRequestBytes);
  }
  const auto compile = [&]() -> absl::StatusOr<v1::CompileResponse> {
    v1::CompileResponse response;
    const absl::Status status =
        caller_->Repeat([&](const Channel& channel, grpc::ClientContext& context) {
          return AwaitCompilation(channel, context, request, response);
        });
    if (absl::IsResourceExhausted(status) && IsInterrupted()) return Interruption();
    RETURN_IF_ERROR(status);
    return response;
  };
  ASSIGN_OR_RETURN(v1::CompileResponse response,
                   RetryWhileQueueFull(absl::Now() + kQueuePatience, compile));
  if (!response.notice().empty() && !has_given_notice_.exchange(true)) {
    std::fprintf(stderr, "stencild: %s\n", Printable(response.notice()).c_str());
  }
  return response;
}

absl::StatusOr<std::string> Connection::Fetch(const std::string& digest) {
  return RetryWhileQueueFull(absl::Now() + kQueuePatience, [&]() -> absl::StatusOr<std::string> {
    absl::StatusOr<std::string> artifact;
    RETURN_IF_ERROR(caller_->Repeat([&](const Channel& channel, grpc::ClientContext& context) {
      artifact = FetchArtifact(channel, context, digest);
      return artifact.status();
    }));
    return artifact;
  });
}

absl::StatusOr<std::vector<BackendListing>> Connection::ListBackends() {
  ASSIGN_OR_RETURN(const v1::ListBackendsResponse response, caller_->Call(&Stub::ListBackends));
  std::vector<BackendListing> backends;
  for (const auto& backend : response.backends()) {
    backends.push_back({backend.name(),
                        backend.version(),
                        {backend.targets().begin(), backend.targets().end()},
                        backend.unavailable()});
  }
  return backends;
}

absl::StatusOr<DaemonStatistics> Connection::Statistics() {
  ASSIGN_OR_RETURN(const v1::Statistics counts, caller_->Call(&Stub::GetStatistics));
  ASSIGN_OR_RETURN(const v1::IdentifyResponse identity, caller_->Call(&Stub::Identify));
  return DaemonStatistics{.version = identity.version(),
                          .process_id = identity.process_id(),
                          .compilations = counts.compilations(),
                          .failed_compilations = counts.failed_compilations(),
                          .hits = counts.hits(),
                          .misses = counts.misses(),
                          .rejections = counts.rejections(),
                          .queued = counts.queued(),
                          .running = counts.running(),
                          .cache_entries = counts.cache_entries(),
                          .cache_bytes = counts.cache_bytes(),
                          .cache_capacity_bytes = counts.cache_capacity_bytes(),
                          .cache_faults = counts.cache_faults(),
                          .upstream_fetches = counts.upstream_fetches(),
                          .upstream_failures = counts.upstream_failures(),
                          .refusals = counts.refusals()};
}

absl::StatusOr<std::vector<CacheListing>> Connection::ListCache() {
  std::vector<CacheListing> entries;
  v1::ListCacheEntriesRequest request;
  while (true) {
    ASSIGN_OR_RETURN(const v1::ListCacheEntriesResponse page,
                     caller_->Call(&Stub::ListCacheEntries, request));
    for (const auto& entry : page.entries()) {
      entries.push_back({entry.key(), entry.digest(), entry.size_bytes(), entry.label(),
                         absl::FromUnixMicros(entry.last_use_micros())});
    }
    if (page.next_page_token().empty()) return entries;
    request.set_page_token(page.next_page_token());
  }
}

absl::StatusOr<int64_t> Connection::ClearCache() {
  ASSIGN_OR_RETURN(const v1::ClearCacheResponse response, caller_->Call(&Stub::ClearCache));
  return response.removed_entries();
}

}  // namespace stencild

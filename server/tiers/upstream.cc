#include "server/tiers/upstream.h"

#include <algorithm>

#include "absl/time/clock.h"
#include "base/status.h"
#include "rpc/backoff.h"
#include "rpc/dial.h"
#include "rpc/protocol.h"
#include "stencild/v1/service.grpc.pb.h"

namespace stencild::server {
namespace {

// Makes an RPC that `stop` can cancel, and retries it while the upstream's queue is full.
template <typename Call>
auto Within(absl::Time deadline, const std::stop_token& stop, const Call& call) {
  return RetryWhileQueueFull(deadline, [&] {
    grpc::ClientContext context;
    context.set_deadline(absl::ToChronoTime(deadline));
    const std::stop_callback cancel(stop, [&] { context.TryCancel(); });
    return call(context);
  });
}

absl::StatusOr<UpstreamArtifact> Ask(const Channel& channel, const v1::CompileRequest& request,
                                     absl::Time deadline, const std::stop_token& stop) {
  const auto compile = [&](grpc::ClientContext& context) -> absl::StatusOr<v1::CompileResponse> {
    v1::CompileResponse response;
    RETURN_IF_ERROR(FromGrpc(v1::Daemon::Stub(channel).Compile(&context, request, &response)));
    return response;
  };
  ASSIGN_OR_RETURN(const v1::CompileResponse response, Within(deadline, stop, compile));
  if (response.key() != request.expected_key()) {
    return absl::FailedPreconditionError("it answered with another key");
  }
  const auto fetch = [&](grpc::ClientContext& context) {
    return FetchArtifact(channel, context, response.digest());
  };
  ASSIGN_OR_RETURN(std::string artifact, Within(deadline, stop, fetch));
  return UpstreamArtifact{std::move(artifact), response.cache_hit()};
}

}  // namespace

absl::StatusOr<UpstreamArtifact> Upstream::Fetch(const v1::CompileRequest& request,
                                                 absl::Time deadline, const std::stop_token& stop) {
  bool is_slow = false;
  {
    const absl::MutexLock lock(&mutex_);
    if (absl::Now() < cooldown_until_) return failure_;
    is_slow = absl::Now() < slow_until_;
  }
  if (!is_slow || request.cached_only()) return Attempt(request, deadline, stop);
  v1::CompileRequest cached_only_request = request;
  cached_only_request.set_cached_only(true);
  absl::StatusOr<UpstreamArtifact> fetched = Attempt(cached_only_request, deadline, stop);
  if (absl::IsNotFound(fetched.status())) return TimeoutError();
  return fetched;
}

absl::StatusOr<UpstreamArtifact> Upstream::Attempt(const v1::CompileRequest& request,
                                                   absl::Time deadline,
                                                   const std::stop_token& stop) {
  const absl::StatusOr<Channel> channel = Connect(deadline);
  if (!channel.ok()) return StartCooldown(channel.status());
  absl::StatusOr<UpstreamArtifact> fetched = Ask(*channel, request, deadline, stop);
  if (fetched.ok()) return fetched;
  if (absl::Now() >= deadline) {
    if (request.cached_only()) return StartCooldown(TimeoutError());
    const absl::MutexLock lock(&mutex_);
    slow_until_ = absl::Now() + options_.rest;
    return TimeoutError();
  }
  const absl::Status failure = Annotate(fetched.status(), "the upstream " + address_.ToString());
  const bool concerns_all_requests =
      absl::IsUnavailable(failure) || absl::IsUnauthenticated(failure) || absl::IsDataLoss(failure);
  return concerns_all_requests ? StartCooldown(failure) : failure;
}

absl::Status Upstream::Call(
    absl::FunctionRef<absl::Status(const Channel&, grpc::ClientContext&)> rpc) {
  constexpr absl::Duration kPatience = absl::Seconds(2);
  {
    const absl::MutexLock lock(&mutex_);
    if (absl::Now() < cooldown_until_) return failure_;
  }
  const absl::Time deadline = absl::Now() + std::min(kPatience, options_.timeout / 4);
  ASSIGN_OR_RETURN(const Channel channel, Connect(deadline));
  grpc::ClientContext context;
  context.set_deadline(absl::ToChronoTime(deadline));
  const absl::Status status = rpc(channel, context);
  return status.ok() ? status : Annotate(status, "the upstream " + address_.ToString());
}

absl::Status Upstream::TimeoutError() const {
  return absl::DeadlineExceededError(
      absl::StrCat("the upstream ", address_.ToString(),
                   " has given no answer within the --upstream-timeout of ",
                   absl::FormatDuration(options_.timeout)));
}

absl::Status Upstream::StartCooldown(const absl::Status& cause) {
  const absl::MutexLock lock(&mutex_);
  // With a new channel, the next attempt avoids gRPC's reconnection backoff and rereads the
  // certificates.
  channel_ = nullptr;
  cooldown_until_ = absl::Now() + options_.rest;
  return failure_ = absl::UnavailableError(cause.message());
}

absl::StatusOr<Upstream::Profile> Upstream::Probe() const {
  ASSIGN_OR_RETURN(const Channel channel, Dial(address_, options_.credentials));
  Profile profile;
  ASSIGN_OR_RETURN(profile.identity, Identify(channel, address_));
  if (profile.identity.stopping()) return profile;
  grpc::ClientContext context;
  context.set_deadline(absl::ToChronoTime(absl::Now() + kIdentifyTimeout));
  const absl::Status listed =
      FromGrpc(v1::Daemon::Stub(channel).ListBackends(&context, {}, &profile.backends));
  if (!listed.ok()) return Annotate(listed, address_.ToString());
  return profile;
}

absl::StatusOr<Channel> Upstream::Connect(absl::Time deadline) {
  // A host that is switched off never answers, and must not use up the time that the other
  // upstreams need.
  const absl::Duration silence = std::min(kLongestSilence, options_.timeout / 2);
  Channel channel;
  {
    const absl::MutexLock lock(&mutex_);
    if (channel_ == nullptr) {
      ASSIGN_OR_RETURN(channel_, Dial(address_, options_.credentials, silence));
    }
    channel = channel_;
  }
  if (channel->GetState(/*try_to_connect=*/false) != GRPC_CHANNEL_READY) {
    const absl::Duration patience = std::min(kIdentifyTimeout, (deadline - absl::Now()) / 2);
    RETURN_IF_ERROR(Identify(channel, address_, patience).status());
  }
  return channel;
}

}  // namespace stencild::server

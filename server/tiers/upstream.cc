#include "server/tiers/upstream.h"

#include <algorithm>

#include "absl/random/random.h"
#include "absl/time/clock.h"
#include "base/status.h"
#include "proto/dial.h"
#include "proto/rpc.h"
#include "stencild/v1/service.grpc.pb.h"

namespace stencild::server {
namespace {

constexpr absl::Duration kPauseWhenFull = absl::Milliseconds(100);

template <typename Call>
auto Within(absl::Time deadline, const std::stop_token& stop, const Call& call) {
  grpc::ClientContext context;
  context.set_deadline(absl::ToChronoTime(deadline));
  const std::stop_callback cancel(stop, [&] { context.TryCancel(); });
  return call(context);
}

absl::StatusOr<Fetched> Ask(const Channel& channel, const v1::CompileRequest& request,
                            absl::Time deadline, const std::stop_token& stop) {
  v1::CompileResponse response;
  const auto compile = [&](grpc::ClientContext& context) {
    return FromGrpc(v1::Daemon::Stub(channel).Compile(&context, request, &response));
  };
  absl::Status status = Within(deadline, stop, compile);
  while (absl::IsResourceExhausted(status)) {
    // Chance keeps the nodes from all coming back at once.
    absl::SleepFor(kPauseWhenFull * absl::Uniform(absl::BitGen(), 0.5, 1.5));
    status = Within(deadline, stop, compile);
  }
  RETURN_IF_ERROR(status);
  if (response.key() != request.expected_key()) {
    return absl::FailedPreconditionError("it answered with another key");
  }
  ASSIGN_OR_RETURN(std::string artifact, Within(deadline, stop, [&](grpc::ClientContext& context) {
                     return FetchArtifact(channel, context, response.digest());
                   }));
  return Fetched{std::move(artifact), response.cache_hit()};
}

}  // namespace

absl::StatusOr<Fetched> Upstream::Fetch(const v1::CompileRequest& request, absl::Time deadline,
                                        const std::stop_token& stop) {
  {
    const absl::MutexLock lock(&mutex_);
    if (absl::Now() < rests_until_) return failure_;
  }
  const absl::StatusOr<Channel> channel = Connect(deadline);
  absl::Status failure = channel.status();
  if (channel.ok()) {
    absl::StatusOr<Fetched> fetched = Ask(*channel, request, deadline, stop);
    if (fetched.ok()) return fetched;
    failure = fetched.status();
    const bool is_late = absl::IsDeadlineExceeded(failure) && absl::Now() >= deadline;
    if (is_late) {
      failure = absl::DeadlineExceededError("it gave no answer within the --upstream-timeout of " +
                                            absl::FormatDuration(options_.timeout));
    }
    failure = Annotate(failure, "the upstream " + address_.ToString());
    const bool concerns_all_requests = is_late || absl::IsUnavailable(failure) ||
                                       absl::IsUnauthenticated(failure) ||
                                       absl::IsDataLoss(failure);
    if (!concerns_all_requests) return failure;
  }
  const absl::MutexLock lock(&mutex_);
  // The next attempt then has no back-off of gRPC's to wait for, and reads the certificates anew.
  channel_ = nullptr;
  rests_until_ = absl::Now() + options_.rest;
  return failure_ = absl::UnavailableError(failure.message());
}

absl::StatusOr<v1::IdentifyResponse> Upstream::Probe() const {
  ASSIGN_OR_RETURN(const Channel channel, Dial(address_, options_.credentials));
  return Identify(channel, address_);
}

absl::StatusOr<Channel> Upstream::Connect(absl::Time deadline) {
  // A host that is off answers nothing, and must not use up the time that the others need.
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
    const absl::Duration patience = std::min(kAnswerPatience, (deadline - absl::Now()) / 2);
    RETURN_IF_ERROR(Identify(channel, address_, patience).status());
  }
  return channel;
}

}  // namespace stencild::server

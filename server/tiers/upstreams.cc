#include "server/tiers/upstreams.h"

#include <netdb.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <set>
#include <utility>

#include "absl/strings/str_join.h"
#include "absl/time/clock.h"
#include "base/status.h"
#include "rpc/dial.h"
#include "rpc/protocol.h"
#include "server/tiers/rendezvous.h"
#include "stencild/v1/service.grpc.pb.h"

namespace stencild::server {
namespace {

constexpr absl::Duration kResolveInterval = absl::Seconds(10);

// Returns the IP addresses of `host`, in the form of Address::host.
absl::StatusOr<std::vector<std::string>> LookUpHost(const std::string& host) {
  if (host.starts_with("[")) return std::vector{host};
  const addrinfo hints = {.ai_socktype = SOCK_STREAM};
  addrinfo* first = nullptr;
  if (const int error = getaddrinfo(host.c_str(), nullptr, &hints, &first); error != 0) {
    return absl::UnavailableError(absl::StrCat("cannot look up ", host, ": ", gai_strerror(error)));
  }
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> list(first, freeaddrinfo);
  std::set<std::string> numbers;
  for (const addrinfo* entry = first; entry != nullptr; entry = entry->ai_next) {
    std::array<char, NI_MAXHOST> text{};
    if (getnameinfo(entry->ai_addr, entry->ai_addrlen, text.data(), text.size(), nullptr, 0,
                    NI_NUMERICHOST) == 0) {
      numbers.insert(entry->ai_family == AF_INET6 ? absl::StrCat("[", text.data(), "]")
                                                  : std::string(text.data()));
    }
  }
  return std::vector(numbers.begin(), numbers.end());
}

// Returns whether to try another upstream after this error. That is pointless for an invalid
// program, a compiler crash or a timeout, which would happen there too.
bool ShouldTryNextUpstream(const absl::Status& status) {
  return !absl::IsInvalidArgument(status) && !absl::IsInternal(status) &&
         !absl::IsDeadlineExceeded(status);
}

template <typename Request, typename Response>
absl::StatusOr<Response> Ask(Upstream& upstream,
                             grpc::Status (v1::Daemon::Stub::*method)(grpc::ClientContext*,
                                                                      const Request&, Response*),
                             const Request& request) {
  Response response;
  RETURN_IF_ERROR(upstream.Call([&](const Channel& channel, grpc::ClientContext& context) {
    return FromGrpc((v1::Daemon::Stub(channel).*method)(&context, request, &response));
  }));
  return response;
}

}  // namespace

absl::StatusOr<std::unique_ptr<Upstreams>> Upstreams::Open(UpstreamOptions options) {
  std::vector<Address> addresses;
  for (const std::string& text : options.addresses) {
    ASSIGN_OR_RETURN(Address address, Address::Parse(text));
    // Decide on TLS now, so that it does not depend on what the name resolves to.
    if (address.UsesTls()) address.tls = true;
    addresses.push_back(std::move(address));
  }
  RETURN_IF_ERROR(CheckCredentials(options.credentials));
  std::unique_ptr<Upstreams> upstreams(new Upstreams(std::move(options)));
  upstreams->resolver_ = std::jthread(&Upstreams::Resolve, upstreams.get(), std::move(addresses));
  return upstreams;
}

absl::StatusOr<UpstreamArtifact> Upstreams::Fetch(const CompileTask& task,
                                                  const std::stop_token& stop) {
  const absl::Time deadline = absl::Now() + options_.timeout;
  v1::CompileRequest request;
  if (!request.ParseFromString(task.request)) return absl::InternalError("an order is garbled");
  request.set_cached_only(task.cached_only);

  auto [names, members, errors] = membership();
  int lacking = 0;
  for (const int place : RendezvousOrder(task.key, names)) {
    if (stop.stop_requested() || absl::Now() >= deadline) break;
    absl::StatusOr<UpstreamArtifact> fetched = members[place]->Fetch(request, deadline, stop);
    if (fetched.ok() || !ShouldTryNextUpstream(fetched.status())) return fetched;
    lacking += absl::IsNotFound(fetched.status()) ? 1 : 0;
    errors.emplace_back(fetched.status().message());
  }
  if (lacking == members.size() && lacking == errors.size() && lacking > 0) {
    // The first upstream is the one that would hold this key. Its last line says why it does not.
    const std::string& reply = errors.front();
    const size_t reason = reply.rfind("\n  ");
    return absl::NotFoundError(
        absl::StrCat("no upstream has it either",
                     reason == std::string::npos ? "" : "; there, " + reply.substr(reason + 3)));
  }
  return absl::UnavailableError(errors.empty() ? "no upstream was asked in time"
                                               : absl::StrJoin(errors, "; "));
}

absl::StatusOr<std::shared_ptr<Upstream>> Upstreams::OwnerOf(const std::string& key) {
  const auto [names, members, errors] = membership();
  if (members.empty()) return absl::UnavailableError(absl::StrJoin(errors, "; "));
  return members[RendezvousOrder(key, names).front()];
}

absl::StatusOr<v1::TuningRecord> Upstreams::GetTuning(const v1::GetTuningRequest& request) {
  ASSIGN_OR_RETURN(const std::shared_ptr<Upstream> owner, OwnerOf(request.key()));
  return Ask(*owner, &v1::Daemon::Stub::GetTuning, request);
}

absl::StatusOr<v1::RecordTuningResponse> Upstreams::RecordTuning(
    const v1::RecordTuningRequest& request) {
  ASSIGN_OR_RETURN(const std::shared_ptr<Upstream> owner, OwnerOf(request.key()));
  return Ask(*owner, &v1::Daemon::Stub::RecordTuning, request);
}

Upstreams::Membership Upstreams::membership() {
  if (!resolved_.WaitForNotificationWithTimeout(std::min(kIdentifyTimeout, options_.timeout))) {
    return {.errors = {"the name server has not answered yet"}};
  }
  const absl::MutexLock lock(&mutex_);
  return membership_;
}

void Upstreams::Resolve(const std::vector<Address>& addresses) {
  // The IP addresses of each host. If a lookup fails, the host keeps its previous addresses.
  std::map<std::string, std::vector<std::string>> numbers = {{"", {""}}};
  std::map<std::string, std::shared_ptr<Upstream>> by_address;
  do {
    Membership membership;
    const auto earlier = std::exchange(by_address, {});
    for (const Address& given : addresses) {
      std::vector<std::string>& known = numbers[given.host];
      if (!given.is_unix()) {
        const absl::StatusOr<std::vector<std::string>> found = LookUpHost(given.host);
        if (found.ok()) known = *found;
        if (known.empty()) membership.errors.emplace_back(found.status().message());
      }
      for (const std::string& number : known) {
        Address address = given;
        address.host = number;
        const std::string text = address.ToString();
        if (by_address.contains(text)) continue;
        by_address[text] = earlier.contains(text) ? earlier.at(text)
                                                  : std::make_shared<Upstream>(address, options_);
        membership.names.push_back((known.size() == 1 ? given : address).ToUri());
        membership.members.push_back(by_address[text]);
      }
    }
    const absl::MutexLock lock(&mutex_);
    membership_ = std::move(membership);
    if (!resolved_.HasBeenNotified()) resolved_.Notify();
  } while (!closing_.WaitForNotificationWithTimeout(kResolveInterval));
}

}  // namespace stencild::server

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
#include "server/tiers/rendezvous.h"

namespace stencild::server {
namespace {

constexpr absl::Duration kResolveInterval = absl::Seconds(10);

// The numbers of a host, as an Address holds them.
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

// Whether another upstream may do better. It would find the same fault in the program, crash alike,
// or take as long.
bool IsWorthAnother(const absl::Status& status) {
  return !absl::IsInvalidArgument(status) && !absl::IsInternal(status) &&
         !absl::IsDeadlineExceeded(status);
}

}  // namespace

absl::StatusOr<std::unique_ptr<Upstreams>> Upstreams::Open(UpstreamOptions options) {
  std::vector<Address> addresses;
  for (const std::string& text : options.addresses) {
    ASSIGN_OR_RETURN(Address address, Address::Parse(text));
    // What a name resolves to must not decide this.
    if (address.UsesTls()) address.tls = true;
    addresses.push_back(std::move(address));
  }
  RETURN_IF_ERROR(CheckCredentials(options.credentials));
  std::unique_ptr<Upstreams> upstreams(new Upstreams(std::move(options)));
  upstreams->resolver_ = std::jthread(&Upstreams::Resolve, upstreams.get(), std::move(addresses));
  return upstreams;
}

absl::StatusOr<Fetched> Upstreams::Fetch(const CompileTask& order, const std::stop_token& stop) {
  const absl::Time deadline = absl::Now() + options_.timeout;
  v1::CompileRequest request;
  if (!request.ParseFromString(order.request)) return absl::InternalError("an order is garbled");
  request.set_cached_only(order.cached_only);

  auto [names, members, errors] = roster();
  int lacking = 0;
  for (const int place : RendezvousOrder(order.key, names)) {
    if (stop.stop_requested() || absl::Now() >= deadline) break;
    absl::StatusOr<Fetched> fetched = members[place]->Fetch(request, deadline, stop);
    if (fetched.ok() || !IsWorthAnother(fetched.status())) return fetched;
    lacking += absl::IsNotFound(fetched.status()) ? 1 : 0;
    errors.emplace_back(fetched.status().message());
  }
  if (lacking == members.size() && lacking == errors.size() && lacking > 0) {
    return absl::NotFoundError("no upstream has it");
  }
  return absl::UnavailableError(errors.empty() ? "no upstream was asked in time"
                                               : absl::StrJoin(errors, "; "));
}

Upstreams::Roster Upstreams::roster() {
  if (!resolved_.WaitForNotificationWithTimeout(std::min(kAnswerPatience, options_.timeout))) {
    return {.errors = {"the name server has not answered yet"}};
  }
  const absl::MutexLock lock(&mutex_);
  return roster_;
}

void Upstreams::Resolve(const std::vector<Address>& addresses) {
  // By host. A host that can no longer be found keeps the numbers that it had.
  std::map<std::string, std::vector<std::string>> numbers = {{"", {""}}};
  std::map<std::string, std::shared_ptr<Upstream>> by_address;
  do {
    Roster roster;
    const auto earlier = std::exchange(by_address, {});
    for (const Address& given : addresses) {
      std::vector<std::string>& known = numbers[given.host];
      if (!given.is_unix()) {
        const absl::StatusOr<std::vector<std::string>> found = LookUpHost(given.host);
        if (found.ok()) known = *found;
        if (known.empty()) roster.errors.emplace_back(found.status().message());
      }
      for (const std::string& number : known) {
        Address address = given;
        address.host = number;
        const std::string text = address.ToString();
        if (by_address.contains(text)) continue;
        by_address[text] = earlier.contains(text) ? earlier.at(text)
                                                  : std::make_shared<Upstream>(address, options_);
        roster.names.push_back((known.size() == 1 ? given : address).ToUri());
        roster.members.push_back(by_address[text]);
      }
    }
    const absl::MutexLock lock(&mutex_);
    roster_ = std::move(roster);
    if (!resolved_.HasBeenNotified()) resolved_.Notify();
  } while (!closing_.WaitForNotificationWithTimeout(kResolveInterval));
}

}  // namespace stencild::server

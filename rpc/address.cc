#include "rpc/address.h"

#include <arpa/inet.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <cerrno>
#include <cstdint>
#include <limits>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"
#include "absl/strings/strip.h"
#include "base/os/file.h"
#include "base/status.h"

namespace stencild {
namespace {

constexpr size_t kMaxPathBytes = sizeof(sockaddr_un::sun_path) - 1;

bool IsBracketed(absl::string_view host) {
  return absl::StartsWith(host, "[") && absl::EndsWith(host, "]");
}

}  // namespace

absl::StatusOr<Address> Address::Parse(absl::string_view text) {
  const auto malformed = [&] {
    return Invalid("'", text, "' is not an address: write unix:PATH or HOST:PORT");
  };
  if (absl::string_view path = text; absl::ConsumePrefix(&path, "unix:")) {
    // gRPC's own tools write unix:///PATH.
    if (absl::StartsWith(path, "///")) path.remove_prefix(2);
    if (path.empty()) return malformed();
    if (path.size() > kMaxPathBytes) {
      return Invalid("the path in '", text, "' is longer than the ", kMaxPathBytes,
                     " bytes that a socket's may be");
    }
    return Address{.path = std::string(path)};
  }
  absl::string_view rest = text;
  std::optional<bool> tls;
  if (absl::ConsumePrefix(&rest, "tls://")) {
    tls = true;
  } else if (absl::ConsumePrefix(&rest, "plain://")) {
    tls = false;
  }
  const size_t colon = rest.rfind(':');
  if (colon == absl::string_view::npos) return malformed();
  const absl::string_view host = rest.substr(0, colon);
  int port = 0;
  if (host.empty() || (!IsBracketed(host) && host.find_first_of(":/") != absl::string_view::npos) ||
      !absl::SimpleAtoi(rest.substr(colon + 1), &port) || port < 0 ||
      port > std::numeric_limits<uint16_t>::max()) {
    return malformed();
  }
  // Replace "localhost" with its IP address, so that DNS cannot redirect it.
  return Address{.host = host == "localhost" ? "127.0.0.1" : std::string(host),
                 .port = port,
                 .tls = tls,
                 .name = std::string(host)};
}

bool Address::IsLoopback() const {
  if (IsBracketed(host)) {
    in6_addr number{};
    return inet_pton(AF_INET6, host.substr(1, host.size() - 2).c_str(), &number) == 1 &&
           IN6_IS_ADDR_LOOPBACK(&number);
  }
  in_addr number{};
  return inet_pton(AF_INET, host.c_str(), &number) == 1 &&
         ntohl(number.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
}

std::string Address::ToString() const {
  if (is_unix()) return "unix:" + path;
  if (!tls) return absl::StrCat(host, ":", port);
  return absl::StrCat(*tls ? "tls://" : "plain://", host, ":", port);
}

std::string Address::ToUri() const {
  if (!is_unix()) return absl::StrCat(host, ":", port);
  std::string uri = "unix:";
  for (const char letter : path) {
    // A second slash in a row could be taken for the start of a host.
    if (letter == '/' && uri.back() == '/') continue;
    if (absl::ascii_isalnum(letter) || absl::StrContains("/.-_", letter)) {
      uri += letter;
    } else {
      absl::StrAppendFormat(&uri, "%%%02X", static_cast<unsigned char>(letter));
    }
  }
  return uri;
}

std::optional<pid_t> Listener(const Address& address) {
  if (!address.is_unix()) return std::nullopt;
  sockaddr_un name{.sun_family = AF_UNIX};
  address.path.copy(name.sun_path, kMaxPathBytes);
  const FileDescriptor probe(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  if (connect(probe.get(), reinterpret_cast<const sockaddr*>(&name), sizeof(name)) != 0) {
    const bool backlog_is_full = errno == EAGAIN;
    return backlog_is_full ? std::optional<pid_t>(0) : std::nullopt;
  }
  ucred peer{};
  socklen_t size = sizeof(peer);
  return getsockopt(probe.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 ? peer.pid : 0;
}

}  // namespace stencild

#include "server/access/peers.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>

#include "absl/strings/numbers.h"
#include "absl/strings/strip.h"

namespace stencild::server {

absl::StatusOr<int> Peers::Admit(FileDescriptor connection) {
  ucred user{};
  socklen_t size = sizeof(user);
  if (getsockopt(connection.get(), SOL_SOCKET, SO_PEERCRED, &user, &size) != 0) {
    return absl::ErrnoToStatus(errno, "cannot tell who has connected");
  }
  const absl::MutexLock lock(&mutex_);
  for (int lowest = 0;;) {
    const int number = fcntl(connection.get(), F_DUPFD_CLOEXEC, lowest);
    if (number < 0) return absl::ErrnoToStatus(errno, "cannot take a connection");
    if (by_descriptor_.try_emplace(number, user.uid).first->second == user.uid) return number;
    close(number);
    lowest = number + 1;
  }
}

std::optional<uid_t> Peers::UserOf(const std::string& peer) const {
  absl::string_view digits = peer;
  // peer_names.cc explains the two forms.
  const bool has_prefix =
      absl::ConsumePrefix(&digits, "fd:") || absl::ConsumePrefix(&digits, "unix:");
  if (int number = 0; has_prefix && absl::SimpleAtoi(digits, &number)) {
    const absl::MutexLock lock(&mutex_);
    if (const auto found = by_descriptor_.find(number); found != by_descriptor_.end()) {
      return found->second;
    }
  }
  return std::nullopt;
}

}  // namespace stencild::server

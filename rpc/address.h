// The address of a daemon: unix:PATH, or HOST:PORT with an optional prefix tls:// or plain://.

#ifndef STENCILD_RPC_ADDRESS_H_
#define STENCILD_RPC_ADDRESS_H_

#include <sys/types.h>

#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace stencild {

struct Address {
  static absl::StatusOr<Address> Parse(absl::string_view text);

  bool is_unix() const { return !path.empty(); }

  // Returns whether the host is in 127.0.0.0/8, or is [::1] or "localhost". It does not use DNS.
  bool IsLoopback() const;

  // Returns whether connections use TLS. Without a prefix, they do for every host except loopback.
  bool UsesTls() const { return !is_unix() && tls.value_or(!IsLoopback()); }

  // ToString() formats the address as a user writes it, and ToUri() as gRPC expects it.
  std::string ToString() const;
  std::string ToUri() const;

  // Either `path` is set, or `host` and `port` are. An IPv6 host keeps its brackets.
  std::string path;
  std::string host;
  int port = 0;
  std::optional<bool> tls;
  // The host as the user wrote it. The daemon's certificate must match this name.
  std::string name;
};

// Returns the id of the process that listens on a Unix socket, or nullopt if none does. Returns
// zero if a process listens but its id cannot be found.
std::optional<pid_t> Listener(const Address& address);

}  // namespace stencild

#endif  // STENCILD_RPC_ADDRESS_H_

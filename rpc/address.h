// Where a daemon listens: unix:PATH, or HOST:PORT with or without tls:// or plain:// before it.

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

  // Judged without asking a name server: 127.0.0.0/8, [::1] and "localhost".
  bool IsLoopback() const;

  // Unless the address says, TLS is for all that lies beyond loopback.
  bool UsesTls() const { return !is_unix() && tls.value_or(!IsLoopback()); }

  // As a user writes it, and as gRPC reads it.
  std::string ToString() const;
  std::string ToUri() const;

  // Either a path, or a host and a port. An IPv6 host keeps its brackets.
  std::string path;
  std::string host;
  int port = 0;
  std::optional<bool> tls;
  // The host as it was written, which is what the daemon's certificate must name.
  std::string name;
};

// The process that listens on a Unix socket, if any does. Zero stands for one whose id is hidden.
std::optional<pid_t> Listener(const Address& address);

}  // namespace stencild

#endif  // STENCILD_RPC_ADDRESS_H_

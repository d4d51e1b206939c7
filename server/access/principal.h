// The identity and the role of a caller.

#ifndef STENCILD_SERVER_ACCESS_PRINCIPAL_H_
#define STENCILD_SERVER_ACCESS_PRINCIPAL_H_

#include <cstdint>
#include <string>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "stencild/v1/service.pb.h"

namespace stencild::server {

// Identifies the owner of buffers and jobs. It is a Unix user id, kAnonymous, or a value below
// kAnonymous that is derived from a name. Job records store it on disk.
using Owner = int64_t;
inline constexpr Owner kAnonymous = -1;

// Returns the owner for the name of a token or a certificate. A token and a certificate with the
// same name have the same owner.
Owner OwnerNamed(absl::string_view name);

// The caller of an RPC.
struct Principal {
  // Returns PERMISSION_DENIED, with `action` in the message, unless the caller has the role
  // `needed` or a higher one.
  absl::Status Needs(v1::Role needed, absl::string_view action) const;

  // Logs that the caller is performing `action`, which requires the administrator's role.
  void LogAdministration(absl::string_view action) const;

  Owner owner = kAnonymous;
  // A human-readable name, for logs and messages.
  std::string name;
  v1::Role role = v1::ROLE_UNSPECIFIED;
};

}  // namespace stencild::server

#endif  // STENCILD_SERVER_ACCESS_PRINCIPAL_H_

#ifndef STENCILD_SERVER_ACCESS_PRINCIPAL_H_
#define STENCILD_SERVER_ACCESS_PRINCIPAL_H_

#include <cstdint>
#include <string>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "stencild/v1/service.pb.h"

namespace stencild::server {

// Whose buffers and jobs they are: a user's id, kAnonymous, or below that a name's. It is stored in
// the records of jobs.
using Owner = int64_t;
inline constexpr Owner kAnonymous = -1;

// A token and a certificate of one name have one owner.
Owner OwnerNamed(absl::string_view name);

// Who is at the other end of a call.
struct Principal {
  // Fails with PERMISSION_DENIED, naming `action`, unless it has that role or a higher one.
  absl::Status Needs(v1::Role needed, absl::string_view action) const;

  // Says that it is doing `action`, which only an administrator may.
  void LogAdministration(absl::string_view action) const;

  Owner owner = kAnonymous;
  // For people.
  std::string name;
  v1::Role role = v1::ROLE_UNSPECIFIED;
};

}  // namespace stencild::server

#endif  // STENCILD_SERVER_ACCESS_PRINCIPAL_H_

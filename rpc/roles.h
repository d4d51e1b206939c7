// The names of the access roles, as written in access files and messages.

#ifndef STENCILD_RPC_ROLES_H_
#define STENCILD_RPC_ROLES_H_

#include <optional>
#include <string>

#include "absl/strings/ascii.h"
#include "absl/strings/strip.h"
#include "stencild/v1/service.pb.h"

namespace stencild {

// Returns "none", "read", "compile", "jobs" or "admin".
inline std::string Name(v1::Role role) {
  if (role == v1::ROLE_UNSPECIFIED) return "none";
  return absl::AsciiStrToLower(absl::StripPrefix(v1::Role_Name(role), "ROLE_"));
}

inline std::optional<v1::Role> RoleNamed(absl::string_view name) {
  for (const v1::Role role :
       {v1::ROLE_UNSPECIFIED, v1::ROLE_READ, v1::ROLE_COMPILE, v1::ROLE_JOBS, v1::ROLE_ADMIN}) {
    if (Name(role) == name) return role;
  }
  return std::nullopt;
}

}  // namespace stencild

#endif  // STENCILD_RPC_ROLES_H_

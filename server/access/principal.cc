#include "server/access/principal.h"

#include <string>

#include "absl/strings/str_cat.h"
#include "base/sha256.h"
#include "rpc/roles.h"
#include "server/log.h"

namespace stencild::server {

Owner OwnerNamed(absl::string_view name) {
  constexpr int kDigits = 15;
  return kAnonymous - 1 - std::stoll(Sha256(name).substr(0, kDigits), nullptr, 16);
}

absl::Status Principal::Needs(v1::Role needed, absl::string_view action) const {
  if (role >= needed) return absl::OkStatus();
  return absl::PermissionDeniedError(absl::StrCat(action, " needs the role '", Name(needed),
                                                  "', and ", name, " has '", Name(role), "'"));
}

void Principal::LogAdministration(absl::string_view action) const {
  Log(Severity::kInfo, {"administration", {{"caller", name}}}, name, " is ", action);
}

}  // namespace stencild::server

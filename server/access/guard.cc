#include "server/access/guard.h"

#include <unistd.h>

#include <optional>
#include <string>
#include <utility>

#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/time/clock.h"
#include "base/status.h"
#include "grpc/grpc_security_constants.h"
#include "grpcpp/server_context.h"
#include "rpc/credentials.h"
#include "server/log.h"

namespace stencild::server {
namespace {

// The role of callers who are admitted without a grant. They may do everything except administer
// the cache and other owners' jobs.
constexpr v1::Role kOpenRole = v1::ROLE_JOBS;

std::optional<absl::string_view> TokenOf(const grpc::ServerContext& context) {
  const auto found = context.client_metadata().find(kTokenHeader);
  if (found == context.client_metadata().end()) return std::nullopt;
  const absl::string_view value(found->second.data(), found->second.size());
  const absl::string_view prefix = kTokenPrefix;
  return absl::StartsWithIgnoreCase(value, prefix) ? value.substr(prefix.size()) : "";
}

// Returns the common name in the client's certificate, which gRPC has already verified.
std::optional<std::string> CommonNameOf(const grpc::ServerContext& context) {
  const auto facts = context.auth_context();
  if (facts == nullptr) return std::nullopt;
  const auto names = facts->FindPropertyValues(GRPC_X509_CN_PROPERTY_NAME);
  if (names.size() != 1 || names[0].empty()) return std::nullopt;
  // The name appears in logs and listings. Escaping makes it printable and keeps distinct names
  // distinct.
  return absl::CEscape(absl::string_view(names[0].data(), names[0].size()));
}

}  // namespace

absl::StatusOr<std::unique_ptr<Guard>> Guard::Open(const AccessOptions& options) {
  std::unique_ptr<Guard> guard(new Guard(options));
  if (!options.access_file.empty()) {
    ASSIGN_OR_RETURN(guard->file_, AccessFile::Open(options.access_file));
  }
  return guard;
}

absl::StatusOr<Principal> Guard::Admit(const grpc::ServerContext& context, v1::Role needed,
                                       absl::string_view action) {
  const std::string peer = context.peer();
  absl::StatusOr<Principal> caller =
      absl::UnauthenticatedError("cannot tell who calls from " + peer);
  if (const std::optional<uid_t> user = peers_.UserOf(peer)) {
    caller = RecogniseUser(*user);
  } else if (peer.starts_with("ipv4:") || peer.starts_with("ipv6:")) {
    caller = RecogniseRemote(context);
  }
  absl::Status status = caller.ok() ? caller->Needs(needed, action) : caller.status();
  if (!status.ok()) return Refuse(context, std::move(status));
  if (needed == v1::ROLE_ADMIN) caller->LogAdministration(action);
  return caller;
}

absl::Status Guard::Refuse(const grpc::ServerContext& context, absl::Status refusal) {
  ++refusals_;
  // Log at most one line a second, so that an unauthorised client cannot fill the disk.
  if (const int64_t now = absl::ToUnixSeconds(absl::Now()); last_logged_.exchange(now) != now) {
    const std::string peer = context.peer();
    Log(Severity::kWarning, {"refused", {{"peer", peer}}}, "refused ", peer, ": ",
        refusal.message());
  }
  return refusal;
}

absl::StatusOr<Principal> Guard::RecogniseUser(uid_t user) {
  const std::string name = absl::StrCat("user ", user);
  if (user == 0 || user == geteuid()) return Principal{user, name, v1::ROLE_ADMIN};
  if (options_.is_private) return absl::PermissionDeniedError("this is another user's own daemon");
  const std::optional<v1::Role> role = file_ ? file_->grants()->OfUser(user) : kOpenRole;
  if (!role) return absl::PermissionDeniedError("the daemon's access file has no line for " + name);
  return Principal{user, name, *role};
}

absl::StatusOr<Principal> Guard::RecogniseRemote(const grpc::ServerContext& context) {
  Principal anonymous = {kAnonymous, "an anonymous client", kOpenRole};
  if (file_ == nullptr) return anonymous;
  const std::shared_ptr<const Grants> grants = file_->grants();
  if (const std::optional<absl::string_view> token = TokenOf(context)) {
    if (std::optional<Principal> holder = grants->OfToken(*token)) return *std::move(holder);
    return absl::UnauthenticatedError("the token is not in the daemon's access file");
  }
  if (const std::optional<std::string> name = CommonNameOf(context)) {
    if (const std::optional<v1::Role> role = grants->OfCertificate(*name)) {
      return Principal{OwnerNamed(*name), *name, *role};
    }
    return absl::PermissionDeniedError("the daemon's access file has no line for the certificate " +
                                       *name);
  }
  if (options_.without_authentication) return anonymous;
  return absl::UnauthenticatedError(
      absl::StrCat("the daemon needs a token, in the file that STENCILD_TOKEN_FILE names",
                   options_.client_ca.empty()
                       ? ""
                       : ", or a certificate, in STENCILD_CERT_FILE and STENCILD_KEY_FILE"));
}

}  // namespace stencild::server

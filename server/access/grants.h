// Parses an access file, which gives roles to tokens, certificates and local users.
// docs/reference/access.md describes the format.

#ifndef STENCILD_SERVER_ACCESS_GRANTS_H_
#define STENCILD_SERVER_ACCESS_GRANTS_H_

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "server/access/principal.h"

namespace stencild::server {

class Grants {
 public:
  // Parses the text of an access file. An error gives the line number but does not quote the line,
  // because any word in it may be a misplaced token.
  static absl::StatusOr<Grants> Parse(absl::string_view text);

  // These three return what the file grants to a caller, or nullopt if no line matches.
  std::optional<Principal> OfToken(absl::string_view token) const;
  std::optional<v1::Role> OfCertificate(const std::string& common_name) const;
  std::optional<v1::Role> OfUser(uid_t user) const;

  // Returns whether the file holds any token in clear text, rather than as a digest.
  bool has_secrets() const { return has_secrets_; }

  // Returns a message for each line that was ignored, with the reason.
  const std::vector<std::string>& warnings() const { return warnings_; }

 private:
  absl::Status Add(const std::vector<std::string>& words, int line);
  absl::Status AddToken(const std::string& name, v1::Role role, absl::string_view token);

  // Keyed by the digest of the token, so that the timing of a lookup reveals nothing about tokens.
  absl::flat_hash_map<std::string, Principal> tokens_;
  // Certificates are keyed by common name, and users by decimal user id. The key "*" matches
  // everyone who has no entry.
  absl::flat_hash_map<std::string, v1::Role> certificates_;
  absl::flat_hash_map<std::string, v1::Role> users_;
  std::vector<std::string> warnings_;
  bool has_secrets_ = false;
};

}  // namespace stencild::server

#endif  // STENCILD_SERVER_ACCESS_GRANTS_H_

// The contents of an access file. docs/access.md describes its lines.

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
  // An error names the line and quotes none of it, since any word may be a misplaced token.
  static absl::StatusOr<Grants> Parse(absl::string_view text);

  std::optional<Principal> OfToken(absl::string_view token) const;
  std::optional<v1::Role> OfCertificate(const std::string& common_name) const;
  std::optional<v1::Role> OfUser(uid_t user) const;

  // Whether any token is written out, and not given by its digest.
  bool has_secrets() const { return has_secrets_; }

  // The lines that have no effect, and why.
  const std::vector<std::string>& doubts() const { return doubts_; }

 private:
  absl::Status Add(const std::vector<std::string>& words, int line);
  absl::Status AddToken(const std::string& name, v1::Role role, absl::string_view token);

  // By the tokens' digests, so that the time of a lookup says nothing of them.
  absl::flat_hash_map<std::string, Principal> tokens_;
  // By name and by the id in digits. "*" stands for all others.
  absl::flat_hash_map<std::string, v1::Role> certificates_;
  absl::flat_hash_map<std::string, v1::Role> users_;
  std::vector<std::string> doubts_;
  bool has_secrets_ = false;
};

}  // namespace stencild::server

#endif  // STENCILD_SERVER_ACCESS_GRANTS_H_

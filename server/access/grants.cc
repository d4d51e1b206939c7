#include "server/access/grants.h"

#include <pwd.h>

#include <algorithm>
#include <array>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "base/sha256.h"
#include "base/status.h"
#include "base/text.h"
#include "rpc/credentials.h"
#include "rpc/roles.h"
#include "stencild/base/signature.h"

namespace stencild::server {
namespace {

constexpr const char* kAllOthers = "*";
constexpr int kLeastTokenBytes = 16;

using Roles = absl::flat_hash_map<std::string, v1::Role>;

std::optional<v1::Role> Find(const Roles& roles, const std::string& name) {
  auto found = roles.find(name);
  if (found == roles.end()) found = roles.find(kAllOthers);
  return found == roles.end() ? std::nullopt : std::optional(found->second);
}

std::optional<std::string> UserId(const std::string& name) {
  if (name == kAllOthers) return name;
  if (uid_t id = 0; absl::SimpleAtoi(name, &id)) return absl::StrCat(id);
  passwd entry{};
  passwd* found = nullptr;
  std::array<char, 16384> strings{};
  getpwnam_r(name.c_str(), &entry, strings.data(), strings.size(), &found);
  if (found == nullptr) return std::nullopt;
  return absl::StrCat(entry.pw_uid);
}

}  // namespace

absl::StatusOr<Grants> Grants::Parse(absl::string_view text) {
  Grants grants;
  int number = 0;
  const std::string normalized = NormalizeText(text);
  for (const absl::string_view line : absl::StrSplit(normalized, '\n')) {
    ++number;
    std::vector<std::string> words =
        absl::StrSplit(line, absl::ByAnyChar(" \t"), absl::SkipEmpty());
    const auto begins_comment = [](const std::string& word) { return word[0] == '#'; };
    words.erase(std::ranges::find_if(words, begins_comment), words.end());
    if (words.empty()) continue;
    if (const absl::Status status = grants.Add(words, number); !status.ok()) {
      return Annotate(status, absl::StrCat("line ", number));
    }
  }
  return grants;
}

absl::Status Grants::Add(const std::vector<std::string>& words, int line) {
  const std::string& kind = words[0];
  const bool is_token = kind == "token";
  if ((!is_token && kind != "certificate" && kind != "user") ||
      words.size() != (is_token ? 4 : 3)) {
    return Invalid("write 'token NAME ROLE TOKEN', 'certificate NAME ROLE' or 'user NAME ROLE'");
  }
  const std::optional<v1::Role> role = RoleNamed(words[2]);
  if (!role) return Invalid("the third word must be a role: none, read, compile, jobs or admin");
  if (is_token) return AddToken(words[1], *role, words[3]);

  const std::optional<std::string> name = kind == "user" ? UserId(words[1]) : words[1];
  if (!name) {
    // An account that was deleted must not keep the daemon from starting.
    warnings_.push_back(absl::StrCat(
        "line ", line, " of the access file is passed over: this machine has no such user"));
    return absl::OkStatus();
  }
  if (!(kind == "user" ? users_ : certificates_).emplace(*name, *role).second) {
    return Invalid("an earlier line has that ", kind);
  }
  return absl::OkStatus();
}

absl::Status Grants::AddToken(const std::string& name, v1::Role role, absl::string_view token) {
  if (name.size() > kMaxNameBytes || !std::ranges::all_of(name, absl::ascii_isgraph)) {
    return Invalid("a token's name has at most ", kMaxNameBytes, " characters, in ASCII");
  }
  std::string digest;
  if (absl::ConsumePrefix(&token, "sha256:")) {
    digest = absl::AsciiStrToLower(token);
    if (!IsSha256(digest)) return Invalid("64 hexadecimal digits must follow sha256:");
  } else if (token.size() < kLeastTokenBytes || token.size() > kMaxTokenBytes ||
             !std::ranges::all_of(token, absl::ascii_isgraph)) {
    return Invalid("a token has ", kLeastTokenBytes, " to ", kMaxTokenBytes,
                   " characters, in ASCII; make one with 'openssl rand -hex 32'");
  } else {
    digest = Sha256(token);
    has_secrets_ = true;
  }
  if (!tokens_.emplace(digest, Principal{OwnerNamed(name), name, role}).second) {
    return Invalid("an earlier line has that token");
  }
  return absl::OkStatus();
}

std::optional<Principal> Grants::OfToken(absl::string_view token) const {
  const auto found = tokens_.find(Sha256(token));
  return found == tokens_.end() ? std::nullopt : std::optional(found->second);
}

std::optional<v1::Role> Grants::OfCertificate(const std::string& common_name) const {
  return Find(certificates_, common_name);
}

std::optional<v1::Role> Grants::OfUser(uid_t user) const {
  return Find(users_, absl::StrCat(user));
}

}  // namespace stencild::server

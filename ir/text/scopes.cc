#include "ir/text/scopes.h"

#include "base/status.h"

namespace stencild::ir {

absl::Status Scopes::Open() {
  if (scopes_.size() == kMaxNesting) return tokens_.Error(tokens_.Peek(), "blocks nest too deeply");
  scopes_.push_back({.calls = OpenCalls()});
  return absl::OkStatus();
}

absl::Status Scopes::OpenFunction() {
  RETURN_IF_ERROR(Open());
  ++scopes_.back().calls;
  return absl::OkStatus();
}

void Scopes::Close() {
  for (const absl::string_view name : scopes_.back().names) bindings_[name].pop_back();
  scopes_.pop_back();
}

absl::Status Scopes::Define(const Token& name, const Meaning& meaning) {
  if (scopes_.empty()) {
    if (constants_.emplace(name.text, meaning).second) return absl::OkStatus();
    return tokens_.Error(name, absl::StrCat("the constant '", name.text, "' is declared twice"));
  }
  if (OpenCalls() == 0) {
    const std::vector<Binding>& earlier = bindings_[name.text];
    const bool is_local_field = !earlier.empty() && earlier.back().meaning.local != kNone;
    if (is_local_field || signature_.FindParameter(name.text) != kNone) {
      return tokens_.Error(
          name,
          absl::StrCat("'", name.text, is_local_field ? "' is a local field" : "' is a parameter",
                       "; choose another name",
                       meaning.local == kNone ? ", or drop 'let' to assign to it" : ""));
    }
  }
  bindings_[name.text].push_back({meaning, OpenCalls(), reads_, writes_.size()});
  scopes_.back().names.push_back(name.text);
  return absl::OkStatus();
}

absl::StatusOr<std::optional<Scopes::Meaning>> Scopes::Find(const Token& name) {
  const auto found = bindings_.find(name.text);
  if (found == bindings_.end() || found->second.empty() ||
      found->second.back().calls != OpenCalls()) {
    const auto constant = constants_.find(name.text);
    return constant == constants_.end() ? std::nullopt : std::optional(constant->second);
  }
  const Binding& binding = found->second.back();
  if (binding.meaning.local != kNone) return binding.meaning;
  for (size_t i = binding.writes_before; i < writes_.size(); ++i) {
    if (!binding.reads.test(writes_[i])) continue;
    return tokens_.Error(
        name, absl::StrCat(
                  "'", name.text, "' reads '", signature_.parameters[writes_[i]].name,
                  "', which has been assigned since\n  join the assignments with a comma "
                  "or use a 'field' to keep the old contents, or repeat the 'let' to use the new"));
  }
  reads_ |= binding.reads;
  return binding.meaning;
}

}  // namespace stencild::ir

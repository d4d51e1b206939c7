// Helpers with which the verifiers state their rules.

#ifndef STENCILD_COMPILER_VERIFY_RULES_H_
#define STENCILD_COMPILER_VERIFY_RULES_H_

#include <algorithm>

#include "base/status.h"

// Returns an error that names `rule` unless `condition` holds.
#define REQUIRE(condition, rule) \
  if (!(condition)) return absl::InternalError(rule)

namespace stencild::compiler::rules {

inline bool IsBelow(int id, size_t count) { return id >= 0 && id < count; }

bool AllBelow(const auto& ids, size_t count) {
  return std::ranges::all_of(ids, [&](int id) { return IsBelow(id, count); });
}

bool Has(const auto& ids, auto id) { return std::ranges::find(ids, id) != ids.end(); }

// If `status` is an error, adds to it the part that it concerns, as in "kernel 3".
inline absl::Status In(absl::string_view part, int id, const absl::Status& status) {
  return status.ok() ? status : Annotate(status, absl::StrCat(part, " ", id));
}

}  // namespace stencild::compiler::rules

#endif  // STENCILD_COMPILER_VERIFY_RULES_H_

// Helpers and macros for creating and propagating absl::Status errors.

#ifndef STENCILD_BASE_STATUS_H_
#define STENCILD_BASE_STATUS_H_

#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"

namespace stencild {

// Returns an INVALID_ARGUMENT error whose message is the concatenation of `parts`.
template <typename... Parts>
absl::Status Invalid(const Parts&... parts) {
  return absl::InvalidArgumentError(absl::StrCat(parts...));
}

// Returns `status` with "`context`: " prepended to its message.
inline absl::Status Annotate(const absl::Status& status, absl::string_view context) {
  return {status.code(), absl::StrCat(context, ": ", status.message())};
}

}  // namespace stencild

#define STENCILD_PASTE_TOKENS(a, b) a##b
#define STENCILD_PASTE(a, b) STENCILD_PASTE_TOKENS(a, b)

#define RETURN_IF_ERROR(expression)                                            \
  do {                                                                         \
    if (absl::Status failure_ = (expression); !failure_.ok()) return failure_; \
  } while (false)

// NOLINTBEGIN(bugprone-macro-parentheses): `target` may be a declaration.
#define ASSIGN_OR_RETURN(target, expression) \
  STENCILD_ASSIGN_OR_RETURN(STENCILD_PASTE(result_, __LINE__), target, expression)
#define STENCILD_ASSIGN_OR_RETURN(result, target, expression) \
  auto result = (expression);                                 \
  if (!result.ok()) return std::move(result).status();        \
  target = *std::move(result)
// NOLINTEND(bugprone-macro-parentheses)

#endif  // STENCILD_BASE_STATUS_H_

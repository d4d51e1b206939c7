// GoogleTest support for absl::Status and absl::StatusOr.

#ifndef STENCILD_TESTS_STATUS_MATCHERS_H_
#define STENCILD_TESTS_STATUS_MATCHERS_H_

#include <stdexcept>
#include <string>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "gmock/gmock.h"

namespace stencild {

inline absl::Status StatusOf(absl::Status status) { return status; }
template <typename T>
absl::Status StatusOf(const absl::StatusOr<T>& result) {
  return result.status();
}

MATCHER(IsOk, "") {
  *result_listener << StatusOf(arg);
  return StatusOf(arg).ok();
}

// Matches an error that has `code`, and `text` somewhere in its message.
MATCHER_P2(IsError, code, text, "") {
  *result_listener << StatusOf(arg);
  return StatusOf(arg).code() == code &&
         std::string(StatusOf(arg).message()).find(text) != std::string::npos;
}

// Returns the value, or ends the current test with the error.
template <typename T>
T Unwrap(absl::StatusOr<T> result) {
  if (!result.ok()) throw std::runtime_error(result.status().ToString());
  return *std::move(result);
}

}  // namespace stencild

#define EXPECT_OK(expression) EXPECT_THAT(expression, ::stencild::IsOk())
#define ASSERT_OK(expression) ASSERT_THAT(expression, ::stencild::IsOk())

#endif  // STENCILD_TESTS_STATUS_MATCHERS_H_

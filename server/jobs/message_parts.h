// The small parts that the messages on buffers and on jobs have in common.

#ifndef STENCILD_SERVER_JOBS_MESSAGE_PARTS_H_
#define STENCILD_SERVER_JOBS_MESSAGE_PARTS_H_

#include <cstdint>
#include <limits>
#include <string>

#include "absl/strings/escaping.h"
#include "absl/strings/numbers.h"
#include "absl/time/time.h"
#include "base/status.h"
#include "stencild/base/signature.h"

namespace stencild::server {

// Fills in a Timestamp, given the time since 1970, or a Duration. Requires: it is not negative.
template <typename Message>
void SetTime(Message& message, absl::Duration time) {
  message.set_seconds(absl::IDivDuration(time, absl::Seconds(1), &time));
  message.set_nanos(absl::ToInt64Nanoseconds(time));
}
template <typename Message>
void SetTime(Message& message, absl::Time time) {
  SetTime(message, time - absl::UnixEpoch());
}

inline absl::Status CheckShort(absl::string_view field, const std::string& text) {
  if (text.size() <= kMaxNameBytes) return absl::OkStatus();
  return Invalid(field, " exceeds ", kMaxNameBytes, " bytes");
}

// A client's text, fit for a message.
inline std::string Quoted(const std::string& text) {
  return text.size() <= kMaxNameBytes ? absl::StrCat("'", absl::Utf8SafeCEscape(text), "'")
                                      : absl::StrCat("(a text of ", text.size(), " bytes)");
}

// `made` is the id of the buffer or job that the earlier request has made.
inline absl::Status RequestIdTaken(const std::string& request_id, const std::string& made) {
  return absl::AlreadyExistsError(absl::StrCat("the request_id ", Quoted(request_id),
                                               " belongs to a different request, which has made ",
                                               made, ": choose another"));
}

// A page stays below the 4 MiB that a stock client accepts, however long the names are.
inline constexpr size_t kMaxPageBytes = 2 << 20;

// Lists run from the highest number down, and a page's token is the number that it lies below.
inline absl::StatusOr<int64_t> ParsePageToken(const std::string& token) {
  int64_t below = std::numeric_limits<int64_t>::max();
  if (token.empty() || (absl::SimpleAtoi(token, &below) && below > 0)) return below;
  return Invalid("page_token did not come from an earlier page");
}

}  // namespace stencild::server

#endif  // STENCILD_SERVER_JOBS_MESSAGE_PARTS_H_

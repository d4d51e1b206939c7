// Helpers for the protobuf messages of both buffers and jobs.

#ifndef STENCILD_SERVER_JOBS_MESSAGE_PARTS_H_
#define STENCILD_SERVER_JOBS_MESSAGE_PARTS_H_

#include <cstdint>
#include <limits>
#include <string>

#include "absl/strings/numbers.h"
#include "absl/time/time.h"
#include "base/status.h"
#include "base/text.h"
#include "stencild/base/signature.h"

namespace stencild::server {

// Sets a Duration, or sets a Timestamp from the time since the Unix epoch. Requires: `time` is not
// negative.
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

// Returns the error for a reused request id. `made` is the id of the buffer or job that the earlier
// request created.
inline absl::Status RequestIdTaken(const std::string& request_id, const std::string& made) {
  return absl::AlreadyExistsError(absl::StrCat("the request_id ", QuotedName(request_id),
                                               " belongs to a different request, which has made ",
                                               made, ": choose another"));
}

// Keeps a page of a listing below gRPC's default receive limit of 4 MiB, however long the names
// are.
inline constexpr size_t kMaxPageBytes = 2 << 20;

// Listings are sorted by descending number. Returns the number in a page token: the page starts
// with the first item below it.
inline absl::StatusOr<int64_t> ParsePageToken(const std::string& token) {
  int64_t below = std::numeric_limits<int64_t>::max();
  if (token.empty() || (absl::SimpleAtoi(token, &below) && below > 0)) return below;
  return Invalid("page_token did not come from an earlier page");
}

}  // namespace stencild::server

#endif  // STENCILD_SERVER_JOBS_MESSAGE_PARTS_H_

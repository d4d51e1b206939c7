#include "server/compile/decoding_budget.h"

#include <malloc.h>

#include "absl/strings/str_cat.h"

namespace stencild::server {
namespace {

constexpr size_t kMostHeldBytes = 256 << 20;
constexpr size_t kMostSmallBytes = 2 * kLargeRequestBytes;

}  // namespace

absl::Status DecodingBudget::Admit(size_t bytes, absl::FunctionRef<absl::Status()> decode) {
  const bool is_large = bytes > kLargeRequestBytes;
  {
    const absl::MutexLock lock(&mutex_);
    if (is_large && held_ + bytes > kMostHeldBytes) {
      return absl::ResourceExhaustedError(
          absl::StrCat(held_ >> 20, " MiB of programs wait to be verified: try again"));
    }
    held_ += bytes;
    const auto has_room = [&]() ABSL_SHARED_LOCKS_REQUIRED(mutex_) {
      return is_large ? large_count_ == 0 : small_bytes_ + bytes <= kMostSmallBytes;
    };
    mutex_.Await(absl::Condition(&has_room));
    is_large ? ++large_count_ : small_bytes_ += bytes;
  }
  absl::Status status = decode();
  // Return freed memory to the system. The next request will probably run on another thread, with
  // another malloc arena, and so could not reuse it.
  if (bytes > kLargeRequestBytes / 8) malloc_trim(0);

  const absl::MutexLock lock(&mutex_);
  held_ -= bytes;
  is_large ? --large_count_ : small_bytes_ -= bytes;
  return status;
}

}  // namespace stencild::server

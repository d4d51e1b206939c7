#ifndef STENCILD_SERVER_COMPILE_DECODING_BUDGET_H_
#define STENCILD_SERVER_COMPILE_DECODING_BUDGET_H_

#include <cstddef>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/synchronization/mutex.h"

namespace stencild::server {

// A request with more bytes than this is large. It holds about 80,000 nodes.
inline constexpr size_t kLargeRequestBytes = 2 << 20;

// Bounds the memory that goes into decoding and verifying programs, which is about twenty times the
// size of their requests. Large requests take turns, and small ones pass beside them. Thread-safe.
class DecodingBudget {
 public:
  // Waits for room, and calls `decode`. Fails at once with RESOURCE_EXHAUSTED if too many bytes are
  // waiting already.
  absl::Status Admit(size_t bytes, absl::FunctionRef<absl::Status()> decode);

 private:
  absl::Mutex mutex_;
  // The bytes of all requests that wait or are being decoded.
  size_t held_ ABSL_GUARDED_BY(mutex_) = 0;
  // What is being decoded: the bytes of the small requests, and the number of large ones.
  size_t small_bytes_ ABSL_GUARDED_BY(mutex_) = 0;
  size_t large_count_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace stencild::server

#endif  // STENCILD_SERVER_COMPILE_DECODING_BUDGET_H_

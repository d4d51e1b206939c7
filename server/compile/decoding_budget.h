// Limits the memory that the daemon spends on decoding requests.

#ifndef STENCILD_SERVER_COMPILE_DECODING_BUDGET_H_
#define STENCILD_SERVER_COMPILE_DECODING_BUDGET_H_

#include <cstddef>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/synchronization/mutex.h"

namespace stencild::server {

// A request above this size counts as large. This size holds about 80,000 nodes.
inline constexpr size_t kLargeRequestBytes = 2 << 20;

// Decoding and verifying a program takes about twenty times the size of its request in memory. This
// class lets one large request be decoded at a time. Small requests have a separate budget, so they
// never wait for a large one. Thread-safe.
class DecodingBudget {
 public:
  // Waits until the budget has room for a request of `bytes`, then calls `decode` and returns its
  // result. A large request fails at once with RESOURCE_EXHAUSTED if too many bytes are already
  // waiting.
  absl::Status Admit(size_t bytes, absl::FunctionRef<absl::Status()> decode);

 private:
  absl::Mutex mutex_;
  // The total size of the requests that are waiting or being decoded.
  size_t held_ ABSL_GUARDED_BY(mutex_) = 0;
  // The total size of the small requests, and the number of large ones, that are being decoded.
  size_t small_bytes_ ABSL_GUARDED_BY(mutex_) = 0;
  size_t large_count_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace stencild::server

#endif  // STENCILD_SERVER_COMPILE_DECODING_BUDGET_H_

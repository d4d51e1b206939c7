// Retries a call to a daemon whose queue is full.

#ifndef STENCILD_RPC_BACKOFF_H_
#define STENCILD_RPC_BACKOFF_H_

#include <algorithm>

#include "absl/random/random.h"
#include "absl/status/statusor.h"
#include "absl/time/clock.h"

namespace stencild {

// Calls `attempt`, which returns a StatusOr, until its result is not RESOURCE_EXHAUSTED or
// `deadline` has passed. Returns the last result. The pauses between attempts grow exponentially.
template <typename Attempt>
auto RetryWhileQueueFull(absl::Time deadline, const Attempt& attempt) {
  for (absl::Duration pause = absl::Milliseconds(10);;
       pause = std::min(2 * pause, absl::Seconds(1))) {
    auto result = attempt();
    if (!absl::IsResourceExhausted(result.status()) || absl::Now() > deadline) return result;
    // Random jitter keeps a model's ranks, or a cluster's nodes, from all retrying at once.
    absl::SleepFor(pause * absl::Uniform(absl::BitGen(), 0.5, 1.5));
  }
}

}  // namespace stencild

#endif  // STENCILD_RPC_BACKOFF_H_

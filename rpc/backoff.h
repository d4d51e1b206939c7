#ifndef STENCILD_RPC_BACKOFF_H_
#define STENCILD_RPC_BACKOFF_H_

#include <algorithm>

#include "absl/random/random.h"
#include "absl/status/statusor.h"
#include "absl/time/clock.h"

namespace stencild {

// Repeats `attempt`, which returns a StatusOr, while the daemon has no room for it. The pauses
// grow.
template <typename Attempt>
auto WhenThereIsRoom(absl::Time deadline, const Attempt& attempt) {
  for (absl::Duration pause = absl::Milliseconds(10);;
       pause = std::min(2 * pause, absl::Seconds(1))) {
    auto result = attempt();
    if (!absl::IsResourceExhausted(result.status()) || absl::Now() > deadline) return result;
    // Chance keeps the ranks of a model, or the nodes, from all coming back at once.
    absl::SleepFor(pause * absl::Uniform(absl::BitGen(), 0.5, 1.5));
  }
}

}  // namespace stencild

#endif  // STENCILD_RPC_BACKOFF_H_

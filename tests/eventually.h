#ifndef STENCILD_TESTS_EVENTUALLY_H_
#define STENCILD_TESTS_EVENTUALLY_H_

#include "absl/functional/function_ref.h"
#include "absl/time/clock.h"

namespace stencild {

// Waits for `condition`. It gives up only after far longer than a busy machine needs.
inline bool Eventually(absl::FunctionRef<bool()> condition) {
  const absl::Time deadline = absl::Now() + absl::Minutes(1);
  while (!condition()) {
    if (absl::Now() > deadline) return false;
    absl::SleepFor(absl::Milliseconds(2));
  }
  return true;
}

}  // namespace stencild

#endif  // STENCILD_TESTS_EVENTUALLY_H_

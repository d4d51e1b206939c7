// Estimates the bytes that move between memory and the caches. A buffer counts in full, unless
// constant bounds limit what a kernel touches of it.

#ifndef STENCILD_CLIENT_EXPLAIN_TRAFFIC_H_
#define STENCILD_CLIENT_EXPLAIN_TRAFFIC_H_

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "client/explain/explanation.h"
#include "client/explain/kernel_summary.h"

namespace stencild::explain {

// Fails if `sizes` has a negative size, or names a dimension that `signature` lacks or whose size
// it fixes.
absl::Status CheckSizes(const Signature& signature, const Sizes& sizes);

enum class Temporaries { kCounted, kFree };

// Returns the traffic of `kernels`, assuming that they share a cache which never evicts. Each
// buffer that they write is stored once, and each that they read before writing it is loaded once.
// A temporary that covers only a tile causes no traffic.
Traffic TrafficOf(absl::Span<const KernelSummary> kernels, const Signature& signature,
                  const v1::Plan& plan, Temporaries temporaries);

// Sets `traffic.total`, unless `sizes` is empty. Fails if a size that it needs is missing.
absl::Status ComputeTotal(const Sizes& sizes, Traffic& traffic);

}  // namespace stencild::explain

#endif  // STENCILD_CLIENT_EXPLAIN_TRAFFIC_H_

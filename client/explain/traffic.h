// Estimates of the bytes that pass between memory and the caches. A buffer counts whole, unless a
// kernel works for a single index of a dimension, such as one level.

#ifndef STENCILD_CLIENT_EXPLAIN_TRAFFIC_H_
#define STENCILD_CLIENT_EXPLAIN_TRAFFIC_H_

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "client/explain/explanation.h"
#include "client/explain/kernel_survey.h"

namespace stencild::explain {

// Fails if `sizes` names a dimension that `signature` lacks or fixes, or has a negative one.
absl::Status CheckSizes(const Signature& signature, const Sizes& sizes);

enum class Temporaries { kCounted, kFree };

// What `kernels` move if they share a cache that loses nothing: each buffer that they write goes
// out once, and each that they read before they have written it comes in once. A temporary that
// covers only a tile never moves.
Traffic TrafficOf(absl::Span<const SurveyedKernel> kernels, const Signature& signature,
                  const v1::Plan& plan, Temporaries temporaries);

// Sets its total, unless `sizes` is empty. Fails if one is missing.
absl::Status AddUp(const Sizes& sizes, Traffic& traffic);

}  // namespace stencild::explain

#endif  // STENCILD_CLIENT_EXPLAIN_TRAFFIC_H_

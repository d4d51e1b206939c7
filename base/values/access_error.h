// The errors for out-of-bounds accesses and endless loops. They are defined here so that all
// backends word them alike.

#ifndef STENCILD_BASE_VALUES_ACCESS_ERROR_H_
#define STENCILD_BASE_VALUES_ACCESS_ERROR_H_

#include <optional>

#include "absl/status/status.h"
#include "stencild/base/interval.h"
#include "stencild/base/signature.h"

namespace stencild {

// These return OUT_OF_RANGE for an access to the indices `wanted` along `dimension`, where
// `parameter` holds only `held`.
absl::Status ReadOutside(const Signature& signature, ParameterId parameter, DimensionId dimension,
                         Interval wanted, Interval held);
absl::Status WriteOutside(const Signature& signature, ParameterId parameter, DimensionId dimension,
                          Interval wanted, Interval held);

// These return OUT_OF_RANGE for checking mode, when a result depends on an out-of-bounds read or on
// a missing neighbour.
absl::Status UsedValueFromOutside(const Signature& signature, ParameterId parameter);
absl::Status UsedMissingNeighbour(const Signature& signature, ParameterId table);

// A `while` that has made this many trips at some point, and would make another, fails the call.
// The trips of the loops within it count too.
inline constexpr int kMostTrips = 1'000'000;
// Returns the OUT_OF_RANGE for that.
absl::Status EndlessLoop();

// The part of a program that caused an error. Artifacts hold no source locations, so an error
// carries the id of an IR node, and the client looks up its location.
struct Culprit {
  int node = 0;
  // If true, the error concerns the node's whole statement rather than the node itself.
  bool whole_statement = false;
};
// Blame() attaches a culprit to `status` as a payload, and CulpritOf() reads it back.
absl::Status Blame(absl::Status status, int node);
absl::Status Blame(absl::Status status, Culprit culprit);
std::optional<Culprit> CulpritOf(const absl::Status& status);

}  // namespace stencild

#endif  // STENCILD_BASE_VALUES_ACCESS_ERROR_H_

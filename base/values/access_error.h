// The errors of a call that would leave a buffer, worded alike by every backend.

#ifndef STENCILD_BASE_VALUES_ACCESS_ERROR_H_
#define STENCILD_BASE_VALUES_ACCESS_ERROR_H_

#include <optional>

#include "absl/status/status.h"
#include "stencild/base/interval.h"
#include "stencild/base/signature.h"

namespace stencild {

// OUT_OF_RANGE: `parameter` is accessed on `wanted` along `dimension`, but holds `held`.
absl::Status ReadOutside(const Signature& signature, ParameterId parameter, DimensionId dimension,
                         Interval wanted, Interval held);
absl::Status WriteOutside(const Signature& signature, ParameterId parameter, DimensionId dimension,
                          Interval wanted, Interval held);

// OUT_OF_RANGE, in checking mode: a result depends on such a read.
absl::Status UsedValueFromOutside(const Signature& signature, ParameterId parameter);
absl::Status UsedMissingNeighbour(const Signature& signature, ParameterId table);

// Artifacts hold no source locations, so an error carries the number of a node for the client to
// look up.
struct Culprit {
  int node = 0;
  // The fault lies with the node's statement, and not with the node itself.
  bool whole_statement = false;
};
absl::Status Blame(absl::Status status, int node);
absl::Status Blame(absl::Status status, Culprit culprit);
std::optional<Culprit> CulpritOf(const absl::Status& status);

}  // namespace stencild

#endif  // STENCILD_BASE_VALUES_ACCESS_ERROR_H_

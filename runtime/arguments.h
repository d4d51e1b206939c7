// Checks the arguments of a call against the program's signature.

#ifndef STENCILD_RUNTIME_ARGUMENTS_H_
#define STENCILD_RUNTIME_ARGUMENTS_H_

#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "base/status.h"
#include "base/text.h"
#include "stencild/base/array.h"
#include "stencild/base/signature.h"

namespace stencild::runtime {

// Checks each argument against its parameter, and returns the arguments with their axes in the
// declared order. The arrays of `outputs` must be writable. An error is INVALID_ARGUMENT and names
// the parameter.
absl::StatusOr<std::vector<Argument>> Bind(const Signature& signature,
                                           absl::Span<const ParameterId> outputs,
                                           absl::Span<const Argument> arguments);

// Returns the values of `by_name`, a map from the names of the parameters, in the order of the
// signature. Fails if a name is unknown or missing.
template <typename Map>
absl::StatusOr<std::vector<typename Map::mapped_type>> InParameterOrder(const Signature& signature,
                                                                        const Map& by_name) {
  for (const auto& [name, value] : by_name) {
    if (signature.FindParameter(name) == kNone)
      return Invalid("there is no parameter ", QuotedName(name));
  }
  std::vector<typename Map::mapped_type> ordered;
  for (const Parameter& parameter : signature.parameters) {
    const auto found = by_name.find(parameter.name);
    if (found == by_name.end()) return Invalid("the argument '", parameter.name, "' is missing");
    ordered.push_back(found->second);
  }
  return ordered;
}

}  // namespace stencild::runtime

#endif  // STENCILD_RUNTIME_ARGUMENTS_H_

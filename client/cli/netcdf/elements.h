// Moves the elements of attributes and coordinates between files and memory, without decoding them.

#ifndef STENCILD_CLIENT_CLI_NETCDF_ELEMENTS_H_
#define STENCILD_CLIENT_CLI_NETCDF_ELEMENTS_H_

#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "client/cli/netcdf/dataset.h"
#include "client/cli/netcdf/metadata.h"

namespace stencild::cli::netcdf {

// These two leave out what has a type of the file's own, such as a compound.
absl::StatusOr<Attributes> ReadAttributes(const Variable& variable);
absl::StatusOr<std::optional<Elements>> ReadElements(const Variable& variable);

// Says on standard error that `what` is not passed on to the outputs. A run never fails for that.
void WarnOfOmission(const std::string& what, absl::string_view reason);

// This omits an attribute whose name the file's format does not allow.
// Requires: the file is in define mode. `id` is that of a variable, or NC_GLOBAL.
absl::Status WriteAttributes(const Dataset& dataset, int id, const Attributes& attributes);
absl::Status WriteElements(const Dataset& dataset, int id, const Elements& elements);

Elements TextElements(absl::string_view text);
// Returns the text of the attribute `name`. It is empty if there is none.
std::string TextOf(const Attributes& attributes, absl::string_view name);
// Returns the words of that text.
std::vector<std::string> WordsOf(const Attributes& attributes, absl::string_view name);

}  // namespace stencild::cli::netcdf

#endif  // STENCILD_CLIENT_CLI_NETCDF_ELEMENTS_H_

// Adds dimensions and variables to a file.

#ifndef STENCILD_CLIENT_CLI_NETCDF_DEFINE_H_
#define STENCILD_CLIENT_CLI_NETCDF_DEFINE_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "client/cli/netcdf/dataset.h"
#include "client/cli/netcdf/metadata.h"

namespace stencild::cli::netcdf {

// Returns the name under which the file has, or can get, a dimension of the size of `axis`. If its
// own name has another size there, this tries NAME_2, NAME_3 and so on.
absl::StatusOr<std::string> FreeNameFor(const Dataset& dataset, const FileAxis& axis);

// Defines a variable without a fill value, and those of its dimensions that the file lacks. Returns
// its id. A classic file gets only the attributes whose types it can hold.
absl::StatusOr<int> Define(const Dataset& dataset, const std::string& name, nc_type type,
                           const std::vector<FileAxis>& axes, Attributes attributes);

absl::Status SetGlobals(const Dataset& dataset, const Attributes& attributes);

absl::StatusOr<bool> HasClassicTypes(const Dataset& dataset);

}  // namespace stencild::cli::netcdf

#endif  // STENCILD_CLIENT_CLI_NETCDF_DEFINE_H_

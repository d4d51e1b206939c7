// Tells a file that holds only what stencilctl wrote from one that somebody has added to. Only the
// first may be replaced without --overwrite.
//
// Such a file has a stamp, which is two global attributes. `stencilctl_coordinates` names the
// variables that were copied from inputs, with "/" between them. `stencilctl_digest` is the
// format's version, a colon, and a SHA-256 of all other attributes, of all variables' names, and of
// those variables' values. Release 0.1.0 wrote no stamp, and almost no attributes.

#ifndef STENCILD_CLIENT_CLI_NETCDF_STAMP_H_
#define STENCILD_CLIENT_CLI_NETCDF_STAMP_H_

#include <set>
#include <string>

#include "absl/status/statusor.h"
#include "client/cli/netcdf/dataset.h"

namespace stencild::cli::netcdf {

// Returns whether stencilctl created the file, and at most the values of its outputs have changed.
absl::StatusOr<bool> IsUntouched(const Dataset& dataset);

// Returns the names of the variables that the file's stamp lists as copies.
absl::StatusOr<std::set<std::string>> CopiedCoordinates(const Dataset& dataset);

absl::Status Stamp(const Dataset& dataset, const std::set<std::string>& coordinates);

}  // namespace stencild::cli::netcdf

#endif  // STENCILD_CLIENT_CLI_NETCDF_STAMP_H_

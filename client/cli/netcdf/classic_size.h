// Detects truncated files in the classic NetCDF formats. netCDF-C reads zeros beyond the end of
// such a file, and reports no error.

#ifndef STENCILD_CLIENT_CLI_NETCDF_CLASSIC_SIZE_H_
#define STENCILD_CLIENT_CLI_NETCDF_CLASSIC_SIZE_H_

#include "absl/status/statusor.h"
#include "client/cli/netcdf/dataset.h"

namespace stencild::cli::netcdf {

// Returns the smallest size in bytes that the file needs for its header and its values, or zero if
// its format is not a classic one. The result is a double because a damaged header may claim more
// bytes than an integer can hold.
absl::StatusOr<double> LeastClassicSize(const Dataset& dataset);

}  // namespace stencild::cli::netcdf

#endif  // STENCILD_CLIENT_CLI_NETCDF_CLASSIC_SIZE_H_

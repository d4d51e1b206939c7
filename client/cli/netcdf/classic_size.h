#ifndef STENCILD_CLIENT_CLI_NETCDF_CLASSIC_SIZE_H_
#define STENCILD_CLIENT_CLI_NETCDF_CLASSIC_SIZE_H_

#include "absl/status/statusor.h"
#include "client/cli/netcdf/dataset.h"

namespace stencild::cli::netcdf {

// The fewest bytes in which a classic file can hold its header and its values, or zero for another
// format. Beyond the end of a classic file netCDF-C reads zeros, and reports nothing.
//
// A damaged header may claim more than an integer holds.
absl::StatusOr<double> LeastClassicSize(const Dataset& dataset);

}  // namespace stencild::cli::netcdf

#endif  // STENCILD_CLIENT_CLI_NETCDF_CLASSIC_SIZE_H_

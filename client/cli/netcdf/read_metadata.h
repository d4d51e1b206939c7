// Finds the attributes and the coordinates of an input variable, by the CF conventions.

#ifndef STENCILD_CLIENT_CLI_NETCDF_READ_METADATA_H_
#define STENCILD_CLIENT_CLI_NETCDF_READ_METADATA_H_

#include "absl/status/status.h"
#include "client/cli/netcdf/dataset.h"
#include "client/cli/netcdf/metadata.h"

namespace stencild::cli::netcdf {

// Appends the metadata of `variable` to `inputs.fields`. `match` is that of its axes.
absl::Status ReadMetadata(const Dataset& dataset, const Variable& variable, const AxisMatch& match,
                          const Parameter& parameter, const ArgumentSpec& spec, Inputs& inputs);

}  // namespace stencild::cli::netcdf

#endif  // STENCILD_CLIENT_CLI_NETCDF_READ_METADATA_H_

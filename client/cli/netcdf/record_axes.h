// The leading axes of series and snapshots, which say when each record was taken.

#ifndef STENCILD_CLIENT_CLI_NETCDF_RECORD_AXES_H_
#define STENCILD_CLIENT_CLI_NETCDF_RECORD_AXES_H_

#include <map>
#include <string>
#include <vector>

#include "client/cli/netcdf/netcdf.h"

namespace stencild::cli::netcdf {

struct RecordAxis {
  // The numbers of steps, or times.
  std::vector<double> values;
  Attributes attributes;
};

// Returns the axes that the outputs of `set` have, by their names.
std::map<std::string, RecordAxis> RecordAxesOf(const OutputSet& set);

// Returns whether `coordinate` tells the time or the step of a variable.
bool IsTime(const Coordinate& coordinate);

}  // namespace stencild::cli::netcdf

#endif  // STENCILD_CLIENT_CLI_NETCDF_RECORD_AXES_H_

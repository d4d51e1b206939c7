// What the NetCDF inputs of a run say about their values. It is kept in memory for the outputs to
// inherit, because the files may have changed by the time that those are written.

#ifndef STENCILD_CLIENT_CLI_NETCDF_METADATA_H_
#define STENCILD_CLIENT_CLI_NETCDF_METADATA_H_

#include <map>
#include <memory>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "client/cli/files/argument_flags.h"
#include "client/cli/files/dimension_aliases.h"

namespace stencild::cli::netcdf {

// The elements of an attribute or a variable, as they are stored.
struct Elements {
  // This is an nc_type.
  int type = 0;
  size_t count = 0;
  // NC_STRING uses `strings`, and the other types use `bytes`.
  std::string bytes;
  std::vector<std::string> strings;

  bool operator==(const Elements&) const = default;
};

using Attributes = std::vector<std::pair<std::string, Elements>>;

// A variable that describes the points of another: a coordinate, its bounds, or a grid mapping.
struct Coordinate {
  std::string name;
  std::vector<FileAxis> axes;
  Elements elements;
  Attributes attributes;
};

// What is known of one input variable.
struct Metadata {
  // The name of the parameter that it was read for.
  std::string parameter;
  Attributes attributes;
  Attributes globals;
  std::vector<FileAxis> axes;
  AxisMatch match;
  // The program's first index along each dimension.
  std::map<DimensionId, int64_t> starts;
  // A coordinate comes before its bounds.
  std::vector<std::shared_ptr<const Coordinate>> coordinates;
};

// What reading the inputs needs, and what it finds.
struct Inputs {
  Selection selection;
  bool keeps_metadata = false;

  // The names in `selection` that some variable has had.
  std::set<std::string> selected;
  // In the order in which they were read.
  std::vector<Metadata> fields;
  // The coordinates that have been read, by their files and names.
  std::map<std::pair<std::string, std::string>, std::shared_ptr<const Coordinate>> coordinates;
};

}  // namespace stencild::cli::netcdf

#endif  // STENCILD_CLIENT_CLI_NETCDF_METADATA_H_

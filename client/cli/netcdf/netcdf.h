// Fields and neighbour tables in NetCDF files. docs/netcdf.md has the rules.

#ifndef STENCILD_CLIENT_CLI_NETCDF_NETCDF_H_
#define STENCILD_CLIENT_CLI_NETCDF_NETCDF_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "base/os/file.h"
#include "client/cli/files/argument_flags.h"
#include "client/cli/files/dimension_aliases.h"
#include "client/cli/files/npy.h"
#include "stencild/base/array.h"

namespace stencild::cli::netcdf {

// What `spec.in` holds, in the parameter's type and with the axes of `spec`. `aliases` learns what
// the file calls them.
absl::StatusOr<NpyArray> Read(const Parameter& parameter, const ArgumentSpec& spec,
                              DimensionAliases& aliases);

struct Output {
  std::string variable;
  const Parameter* parameter = nullptr;
  const ArgumentSpec* spec = nullptr;
  // With the axes of `spec`. A history has one more before them, whose name it gives.
  Array values;
  // Of a history: the steps from one entry to the next.
  int64_t interval = 0;
};

struct OutputSet {
  std::string path;
  std::vector<Output> outputs;
  // Whether what the file holds now may be dropped.
  bool overwrite = false;
};

// Finds, without reading the values, whether Write() would refuse.
absl::Status Check(const OutputSet& set, const DimensionAliases& aliases);

// Fills `draft` with what the file holds now, and the outputs. The file itself is only read.
absl::Status Write(const OutputSet& set, const DimensionAliases& aliases,
                   const FileDescriptor& draft);

}  // namespace stencild::cli::netcdf

#endif  // STENCILD_CLIENT_CLI_NETCDF_NETCDF_H_

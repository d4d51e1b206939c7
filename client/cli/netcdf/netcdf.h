// Reads and writes fields and neighbour tables in NetCDF files. docs/guides/netcdf.md has the
// rules.

#ifndef STENCILD_CLIENT_CLI_NETCDF_NETCDF_H_
#define STENCILD_CLIENT_CLI_NETCDF_NETCDF_H_

#include <set>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "base/os/file.h"
#include "client/cli/files/argument_flags.h"
#include "client/cli/files/dimension_aliases.h"
#include "client/cli/files/npy.h"
#include "client/cli/netcdf/metadata.h"
#include "stencild/base/array.h"

namespace stencild::cli::netcdf {

// The names of the leading axis of a series, of snapshots, and of snapshots with a time.
inline constexpr const char* kStepAxis = "step";
inline constexpr const char* kSnapshotAxis = "snapshot";
inline constexpr const char* kTimeAxis = "time";

// Reads the variable that `spec.in` names. The result has the parameter's type, and the axes of
// `spec`. The file's names for those axes are added to `aliases`.
absl::StatusOr<NpyArray> Read(const Parameter& parameter, const ArgumentSpec& spec,
                              DimensionAliases& aliases, Inputs& inputs);

// One variable to write.
struct Output {
  std::string variable;
  const Parameter* parameter = nullptr;
  const ArgumentSpec* spec = nullptr;
  // The values have the axes of `spec`. A history (a series or snapshots) has one more axis before
  // those, and that axis's name is used in the file.
  Array values;
  // For a history, the number of steps between two records.
  int64_t interval = 0;
  // The name of the parameter that its first values came from, if any.
  std::string origin;
};

// The program's time in seconds.
struct Clock {
  double start = 0;
  std::vector<double> snapshots;
  // The names of the parameters that supply the state which the program moves on in time.
  std::set<std::string> state;
};

// All the variables that go to one file.
struct OutputSet {
  std::string path;
  std::vector<Output> outputs;
  // Whether the file's present contents may be discarded.
  bool overwrite = false;
  const Inputs* inputs = nullptr;
  // Whether the outputs may be for a later time than the inputs.
  bool advances = false;
  Clock clock;
  // This is false before a run that may end early, or that computes its own time.
  bool are_records_known = true;
};

// Checks whether Write() would refuse `set`, without reading the values.
absl::Status Check(const OutputSet& set, const DimensionAliases& aliases);

// Writes the file's present contents and the outputs to `draft`. The file at `set.path` is only
// read.
absl::Status Write(const OutputSet& set, const DimensionAliases& aliases,
                   const FileDescriptor& draft);

}  // namespace stencild::cli::netcdf

#endif  // STENCILD_CLIENT_CLI_NETCDF_NETCDF_H_

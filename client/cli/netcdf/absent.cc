// Replaces the other sources of this folder in a build without netCDF-C.

#include "client/cli/netcdf/netcdf.h"

namespace stencild::cli::netcdf {
namespace {

absl::Status Absent(const std::string& path) {
  return absl::UnimplementedError(
      path +
      " is a NetCDF file, and this stencilctl was built without NetCDF\n"
      "  use .npy files, or build with -DSTENCILD_NETCDF=ON");
}

}  // namespace

absl::StatusOr<NpyArray> Read(const Parameter&, const ArgumentSpec& spec, DimensionAliases&,
                              Inputs&) {
  return Absent(spec.in.path);
}

absl::Status Check(const OutputSet& set, const DimensionAliases&) { return Absent(set.path); }

absl::Status Write(const OutputSet& set, const DimensionAliases&, const FileDescriptor&) {
  return Absent(set.path);
}

}  // namespace stencild::cli::netcdf

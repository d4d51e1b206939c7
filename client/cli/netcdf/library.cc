#include "client/cli/netcdf/library.h"

#include <filesystem>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"

namespace stencild::cli::netcdf {
namespace {

absl::StatusOr<Library> Load() {
  // Try the path that the library had at build time, and then the same file name on this host's
  // search path.
  const std::filesystem::path path = STENCILD_NETCDF_LIBRARY;
  void* handle = dlopen(path.c_str(), RTLD_LAZY);
  if (handle == nullptr) handle = dlopen(path.filename().c_str(), RTLD_LAZY);
  if (handle == nullptr) {
    return absl::FailedPreconditionError(
        absl::StrCat("NetCDF files need netCDF-C, which cannot be loaded: ", dlerror()));
  }
  // Disable HDF5's exit handler, which crashes if a write has failed.
  if (void* decline = dlsym(handle, "H5dont_atexit")) reinterpret_cast<int (*)()>(decline)();
  return Library{handle};
}

const absl::StatusOr<Library>& Loaded() {
  static const absl::StatusOr<Library> library = Load();
  return library;
}

}  // namespace

absl::Status LoadLibrary() { return Loaded().status(); }

const Library& Nc() { return *Loaded(); }

}  // namespace stencild::cli::netcdf

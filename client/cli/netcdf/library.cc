#include "client/cli/netcdf/library.h"

#include <filesystem>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"

namespace stencild::cli::netcdf {
namespace {

absl::StatusOr<Library> Load() {
  // Where it lay for the build, or else wherever this machine keeps that version.
  const std::filesystem::path path = STENCILD_NETCDF_LIBRARY;
  void* handle = dlopen(path.c_str(), RTLD_LAZY);
  if (handle == nullptr) handle = dlopen(path.filename().c_str(), RTLD_LAZY);
  if (handle == nullptr) {
    return absl::FailedPreconditionError(
        absl::StrCat("NetCDF files need netCDF-C, which cannot be loaded: ", dlerror()));
  }
  // After a write that has failed, the handler that HDF5 would run at exit crashes.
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

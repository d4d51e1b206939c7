#include "client/cli/netcdf/library.h"

#include <filesystem>
#include <initializer_list>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "base/os/libraries.h"

namespace stencild::cli::netcdf {
namespace {

absl::StatusOr<Library> Load() {
  // Try the path that the library had at build time, then the copy in the Python package netCDF4,
  // and then this host's search path.
  const std::filesystem::path path = STENCILD_NETCDF_LIBRARY;
  void* handle = nullptr;
  for (const std::string& pattern : std::initializer_list<std::string>{
           path, SitePackages() + "/net[cC][dD][fF]4.libs/libnetcdf-*", path.filename(),
           "libnetcdf.so"}) {
    if (handle == nullptr) handle = OpenLibraryMatching(pattern);
  }
  if (handle == nullptr) {
    return absl::FailedPreconditionError(
        absl::StrCat("NetCDF files need netCDF-C, which cannot be loaded: ", dlerror(),
                     "\n  install it, or run 'pip install netCDF4' if pip installed stencild"));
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

#include "base/os/libraries.h"

#include <dlfcn.h>
#include <glob.h>

#include <filesystem>
#include <system_error>

#include "absl/cleanup/cleanup.h"
#include "absl/types/span.h"

namespace stencild {

std::string SitePackages() {
  // The program is in PREFIX/bin, where PREFIX is the environment or else the package `stencild`.
  std::error_code unknown;
  const std::filesystem::path prefix =
      std::filesystem::read_symlink("/proc/self/exe", unknown).parent_path().parent_path();
  if (std::filesystem::exists(prefix / "__init__.py", unknown)) return prefix.parent_path();
  return prefix / "lib/python*/site-packages";
}

void* OpenLibraryMatching(const std::string& pattern) {
  glob_t paths{};
  const absl::Cleanup free = [&] { globfree(&paths); };
  if (glob(pattern.c_str(), GLOB_NOCHECK, nullptr, &paths) != 0) return nullptr;
  for (const char* path : absl::MakeSpan(paths.gl_pathv, paths.gl_pathc)) {
    if (void* library = dlopen(path, RTLD_NOW | RTLD_LOCAL)) return library;
  }
  return nullptr;
}

}  // namespace stencild

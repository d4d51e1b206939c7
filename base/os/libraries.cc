#include "base/os/libraries.h"

#include <dlfcn.h>
#include <glob.h>

#include <cstdlib>
#include <filesystem>
#include <system_error>

#include "absl/cleanup/cleanup.h"
#include "absl/types/span.h"

namespace stencild {

std::string SitePackages() {
  std::error_code unknown;
  // This code may be part of the extension module, which lies in the package `stencild`.
  static constexpr char kInThisBinary = 0;
  if (Dl_info found{}; dladdr(&kInThisBinary, &found) != 0) {
    const std::filesystem::path binary = found.dli_fname;
    if (binary.filename().string().starts_with("_native."))
      return binary.parent_path().parent_path();
  }
  // Otherwise the program is in PREFIX/bin, where PREFIX is the environment or else that package.
  const std::filesystem::path prefix =
      std::filesystem::read_symlink("/proc/self/exe", unknown).parent_path().parent_path();
  if (std::filesystem::exists(prefix / "__init__.py", unknown)) return prefix.parent_path();
  return prefix / "lib/python*/site-packages";
}

std::vector<std::string> CudaLibraryFolders() {
  std::vector<std::string> folders;
  for (const char* variable : {"CUDA_HOME", "CUDA_PATH", "CONDA_PREFIX"}) {
    if (const char* home = std::getenv(variable)) folders.push_back(std::string(home) + "/lib*/");
  }
  folders.insert(folders.end(), {SitePackages() + "/nvidia/*/lib/", "", "/usr/local/cuda/lib64/"});
  return folders;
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

#include "client/profile/nvtx.h"

#include <dlfcn.h>

#include <cstdio>

#include "base/os/environment.h"
#include "base/os/libraries.h"

namespace stencild::profile {
namespace {

struct Functions {
  int (*push)(const char*) = nullptr;
  int (*pop)() = nullptr;
};

Functions Load() {
  if (EnvironmentVariable("NVTX_INJECTION64_PATH").empty()) return {};
  // The first name is that of CUDA 12.9 and later.
  for (const char* name : {"libnvtx3interop.so.1", "libnvToolsExt.so.1"}) {
    for (const std::string& folder : CudaLibraryFolders()) {
      void* library = OpenLibraryMatching(folder + name);
      if (library == nullptr) continue;
      const Functions found = {
          reinterpret_cast<int (*)(const char*)>(dlsym(library, "nvtxRangePushA")),
          reinterpret_cast<int (*)()>(dlsym(library, "nvtxRangePop"))};
      if (found.push != nullptr && found.pop != nullptr) return found;
    }
  }
  std::fputs(
      "stencild: calls have no NVTX ranges, since libnvtx3interop.so.1 cannot be found; set "
      "CUDA_HOME, or install the Python package nvidia-nvtx\n",
      stderr);
  return {};
}

const Functions& Nvtx() {
  static const Functions functions = Load();
  return functions;
}

}  // namespace

NvtxRange::NvtxRange(const std::string& name) {
  if (Nvtx().push != nullptr) Nvtx().push(name.c_str());
}

NvtxRange::~NvtxRange() {
  if (Nvtx().pop != nullptr) Nvtx().pop();
}

}  // namespace stencild::profile

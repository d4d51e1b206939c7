#include "tests/stand_in/select.h"

#include <dlfcn.h>

#include <cstdlib>
#include <filesystem>
#include <stdexcept>

namespace stencild::stand_in {
namespace {

// Tests lie in build/tests, wherever that has been moved.
std::string BesideTheTests(const char* file) {
  return std::filesystem::read_symlink("/proc/self/exe").parent_path() / "stand_in" / file;
}

// Once the variable has the value, threads may call this side by side.
void Set(const char* variable, const std::string& value) {
  const char* present = std::getenv(variable);
  if (present == nullptr || present != value) setenv(variable, value.c_str(), /*replace=*/1);
}

}  // namespace

bool OnRealGpu() {
  const char* value = std::getenv("STENCILD_TEST_GPU");
  return value != nullptr && *value != '\0';
}

void UseStandIns() {
  if (OnRealGpu()) return;
  Set("STENCILD_CUDA_DRIVER", DriverPath());
  Set("STENCILD_NVRTC", NvrtcPath());
}

std::string DriverPath() { return BesideTheTests("libcuda.so.1"); }
std::string NvrtcPath() { return BesideTheTests("libnvrtc.so.13"); }

std::string RealNvrtcPath() {
  // NVRTC looks for its built-ins beside the path that it was loaded by.
  std::error_code missing;
  const std::filesystem::path path =
      std::filesystem::read_symlink(BesideTheTests("real_nvrtc"), missing);
  if (!missing) return path;
  const char* chosen = std::getenv("STENCILD_NVRTC");
  return OnRealGpu() && chosen != nullptr ? chosen : "libnvrtc.so.13";
}

void* FindInDriver(const char* symbol) {
  const char* path = std::getenv("STENCILD_CUDA_DRIVER");
  void* library = dlopen(path != nullptr ? path : "libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
  void* address = library != nullptr ? dlsym(library, symbol) : nullptr;
  if (address == nullptr) throw std::runtime_error(dlerror());
  return address;
}

}  // namespace stencild::stand_in

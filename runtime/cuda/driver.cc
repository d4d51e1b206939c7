#include "runtime/cuda/driver.h"

#include <dlfcn.h>
#include <pthread.h>

#include <atomic>
#include <cstdlib>
#include <memory>

#include "base/status.h"

namespace stencild::runtime::cuda {
namespace {

constexpr int kOldestVersion = 12000;

constexpr const char* kForkAdvice =
    "CUDA does not work in the forked child of a process that has used it; start the child "
    "afresh, as Python's 'spawn' does";

// The driver's threads and its hold on the device do not survive fork().
std::atomic<bool> in_use = false;
std::atomic<bool> lost_to_fork = false;

absl::StatusCode CodeOf(Result result) {
  switch (result) {
    case kOutOfMemory:
    case kLaunchOutOfResources:
      return absl::StatusCode::kResourceExhausted;
    case kNotInitialized:
    case kDeinitialized:
    case kStubLibrary:
    case kDeviceUnavailable:
    case kNoDevice:
    case kNoBinaryForGpu:
    case kJitCompilerNotFound:
    case kUnsupportedPtxVersion:
    case kJitCompilationDisabled:
      return absl::StatusCode::kFailedPrecondition;
    // The only handles that come from outside are streams.
    case kInvalidHandle:
      return absl::StatusCode::kInvalidArgument;
    default:
      return absl::StatusCode::kInternal;
  }
}

template <typename... Parts>
absl::Status Unusable(const Parts&... parts) {
  return absl::FailedPreconditionError(absl::StrCat(parts...));
}

absl::Status Initialize(const Driver& driver) {
  const Result result = driver.init.Try(0);
  if (result == kSuccess) return absl::OkStatus();
  const absl::Status failure = driver.init.Check(result);
  if (result == kNotInitialized) return Unusable(failure.message(), ". ", kForkAdvice);
  if (result != kNoDevice) return Unusable("the NVIDIA driver does not start: ", failure.message());
  const char* visible = std::getenv("CUDA_VISIBLE_DEVICES");
  return Unusable("there is no CUDA device",
                  visible ? absl::StrCat(" in CUDA_VISIBLE_DEVICES='", visible, "'") : "", ": ",
                  failure.message());
}

absl::StatusOr<const Driver*> Load() {
  const char* path = DriverPath();
  void* handle = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  if (handle == nullptr) {
    return Unusable("there is no NVIDIA driver: ", dlerror(),
                    "; install it, or name its library in STENCILD_CUDA_DRIVER");
  }
  auto driver = std::make_unique<Driver>(Library{handle});
  if (driver->library.missing != nullptr) {
    return Unusable(path, " is no NVIDIA driver for CUDA ", VersionName(kOldestVersion),
                    " or later: it lacks ", driver->library.missing);
  }
  int& version = driver->library.version;
  const Result result = driver->get_version.Try(&version);
  if (result == kStubLibrary) {
    return Unusable("there is no NVIDIA driver: ", path,
                    " is the toolkit's stub; take its folder off LD_LIBRARY_PATH");
  }
  if (result != kSuccess) {
    return Unusable("the NVIDIA driver does not start: ",
                    driver->get_version.Check(result).message());
  }
  if (version < kOldestVersion) {
    return Unusable("the NVIDIA driver is too old: it runs CUDA ", VersionName(version),
                    "; install one for CUDA ", VersionName(kOldestVersion), " or later");
  }
  RETURN_IF_ERROR(Initialize(*driver));
  return driver.release();
}

}  // namespace

void* Library::Find(const char* symbol) {
  void* address = dlsym(handle, symbol);
  if (address == nullptr && missing == nullptr) missing = symbol;
  return address;
}

absl::Status Library::Failure(const char* symbol, Result result) const {
  const auto ask = [&](const char* question, std::string otherwise) -> std::string {
    const auto function =
        reinterpret_cast<Result (*)(Result, const char**)>(dlsym(handle, question));
    const char* text = nullptr;
    if (function != nullptr && function(result, &text) == kSuccess && text != nullptr) return text;
    return otherwise;
  };
  return {CodeOf(result), absl::StrCat(symbol, " failed with ",
                                       ask("cuGetErrorName", absl::StrCat("error ", result)), " (",
                                       ask("cuGetErrorString", "no description"), ")")};
}

const char* DriverPath() {
  const char* named = std::getenv("STENCILD_CUDA_DRIVER");
  return named != nullptr && *named != '\0' ? named : "libcuda.so.1";
}

absl::StatusOr<const Driver*> LoadDriver() {
  // This comes before any lock, which a thread of the parent may have held.
  if (lost_to_fork) return Unusable(kForkAdvice);
  // Never destroyed: other objects' destructors call the driver at exit.
  static const auto& driver = *[] {
    in_use = true;
    pthread_atfork(nullptr, nullptr, [] { lost_to_fork = in_use.load(); });
    auto* loaded = new absl::StatusOr<const Driver*>(Load());
    in_use = loaded->ok();
    return loaded;
  }();
  return driver;
}

std::string VersionName(int version) {
  return absl::StrCat(version / 1000, ".", version % 1000 / 10);
}

}  // namespace stencild::runtime::cuda

// The part of the CUDA driver API that the runtime calls. It is declared here, so that the build
// needs no CUDA, and tests/runtime/cuda compares every line with cuda.h.

#ifndef STENCILD_RUNTIME_CUDA_DRIVER_H_
#define STENCILD_RUNTIME_CUDA_DRIVER_H_

#include <cstddef>
#include <cstdint>
#include <string>

#include "absl/status/statusor.h"

namespace stencild::runtime::cuda {

// Values of CUresult.
enum Result : int {
  kSuccess = 0,
  kOutOfMemory = 2,
  kNotInitialized = 3,
  kDeinitialized = 4,
  kStubLibrary = 34,
  kDeviceUnavailable = 46,
  kNoDevice = 100,
  kInvalidContext = 201,
  kNoBinaryForGpu = 209,
  kJitCompilerNotFound = 221,
  kUnsupportedPtxVersion = 222,
  kJitCompilationDisabled = 223,
  kInvalidHandle = 400,
  kNotReady = 600,
  kLaunchOutOfResources = 701,
};

inline constexpr int kComputeCapabilityMajor = 75;
inline constexpr int kComputeCapabilityMinor = 76;
inline constexpr int kPointerMemoryType = 2;
inline constexpr int kPointerIsManaged = 8;
inline constexpr int kPointerDeviceOrdinal = 9;
inline constexpr unsigned kMemoryTypeDevice = 2;
inline constexpr unsigned kEventDisableTiming = 2;
inline constexpr int kNotCapturing = 0;
inline constexpr int kCaptureThisThread = 1;
inline constexpr unsigned kStreamNonBlocking = 1;
inline constexpr uintptr_t kLaunchBufferPointer = 1;
inline constexpr uintptr_t kLaunchBufferSize = 2;

// The driver's shared library, which stays loaded for good.
struct Library {
  void* handle = nullptr;
  // The newest version of CUDA that the driver supports.
  int version = 0;
  // A symbol that Find() did not find.
  const char* missing = nullptr;

  void* Find(const char* symbol);
  // Returns the error for `result`, with the driver's own description.
  absl::Status Failure(const char* symbol, Result result) const;
};

template <typename... Parameters>
class EntryPoint {
 public:
  EntryPoint(Library& library, const char* symbol)
      : library_(&library),
        symbol_(symbol),
        function_(reinterpret_cast<Result (*)(Parameters...)>(library.Find(symbol))) {}

  const char* symbol() const { return symbol_; }

  absl::Status operator()(Parameters... arguments) const { return Check(Try(arguments...)); }

  // Try() makes the call and Check() converts its result. Use them separately where a result other
  // than success is expected.
  [[nodiscard]] Result Try(Parameters... arguments) const { return function_(arguments...); }
  absl::Status Check(Result result) const {
    return result == kSuccess ? absl::OkStatus() : library_->Failure(symbol_, result);
  }

 private:
  const Library* library_;
  const char* symbol_;
  Result (*function_)(Parameters...);
};

// Streams are numbers here, and other handles and device addresses are pointers. With these
// symbols, stream zero is the legacy default stream, as it is in CuPy and PyTorch.
struct Driver {
  Library library;

  EntryPoint<int*> get_version{library, "cuDriverGetVersion"};
  EntryPoint<unsigned> init{library, "cuInit"};

  EntryPoint<int*> count_devices{library, "cuDeviceGetCount"};
  EntryPoint<int*, int> get_device{library, "cuDeviceGet"};
  EntryPoint<char*, int, int> get_device_name{library, "cuDeviceGetName"};
  EntryPoint<int*, int, int> get_device_attribute{library, "cuDeviceGetAttribute"};
  EntryPoint<size_t*, int> get_device_memory{library, "cuDeviceTotalMem_v2"};

  EntryPoint<void**, int> retain_primary_context{library, "cuDevicePrimaryCtxRetain"};
  EntryPoint<void*> push_context{library, "cuCtxPushCurrent_v2"};
  EntryPoint<void**> pop_context{library, "cuCtxPopCurrent_v2"};
  EntryPoint<void**> get_context{library, "cuCtxGetCurrent"};
  EntryPoint<int*> get_context_device{library, "cuCtxGetDevice"};
  EntryPoint<> synchronize_context{library, "cuCtxSynchronize"};

  EntryPoint<size_t*, size_t*> get_free_memory{library, "cuMemGetInfo_v2"};
  EntryPoint<void**, size_t> allocate{library, "cuMemAlloc_v2"};
  EntryPoint<void*> free{library, "cuMemFree_v2"};
  EntryPoint<unsigned, int*, void**, const void*> describe_pointer{library,
                                                                   "cuPointerGetAttributes"};
  EntryPoint<void*, const void*, size_t, uintptr_t> upload{library, "cuMemcpyHtoDAsync_v2"};
  EntryPoint<void*, const void*, size_t, uintptr_t> download{library, "cuMemcpyDtoHAsync_v2"};
  EntryPoint<void*, const void*, size_t, uintptr_t> copy{library, "cuMemcpyDtoDAsync_v2"};
  EntryPoint<void*, unsigned char, size_t, uintptr_t> fill{library, "cuMemsetD8Async"};

  EntryPoint<uintptr_t> synchronize_stream{library, "cuStreamSynchronize"};
  EntryPoint<uintptr_t, int*> get_capture_status{library, "cuStreamIsCapturing"};
  EntryPoint<uintptr_t, void*, unsigned> await_event{library, "cuStreamWaitEvent"};
  EntryPoint<void**, unsigned> create_event{library, "cuEventCreate"};
  EntryPoint<void*, uintptr_t> record_event{library, "cuEventRecord"};
  EntryPoint<void*> query_event{library, "cuEventQuery"};
  EntryPoint<void*> synchronize_event{library, "cuEventSynchronize"};
  EntryPoint<void*> destroy_event{library, "cuEventDestroy_v2"};

  EntryPoint<uintptr_t*, unsigned> create_stream{library, "cuStreamCreate"};
  EntryPoint<uintptr_t> destroy_stream{library, "cuStreamDestroy_v2"};
  EntryPoint<uintptr_t, int> begin_capture{library, "cuStreamBeginCapture_v2"};
  EntryPoint<uintptr_t, void**> end_capture{library, "cuStreamEndCapture"};
  // NOLINTNEXTLINE(google-runtime-int): cuda.h has this type.
  EntryPoint<void**, void*, unsigned long long> instantiate_graph{library,
                                                                  "cuGraphInstantiateWithFlags"};
  EntryPoint<void*, uintptr_t> launch_graph{library, "cuGraphLaunch"};
  EntryPoint<void*> destroy_graph{library, "cuGraphDestroy"};
  EntryPoint<void*> destroy_instance{library, "cuGraphExecDestroy"};

  EntryPoint<void**, const void*> load_module{library, "cuModuleLoadData"};
  EntryPoint<void*> unload_module{library, "cuModuleUnload"};
  EntryPoint<void**, void*, const char*> get_function{library, "cuModuleGetFunction"};
  EntryPoint<void*, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, uintptr_t,
             void**, void**>
      launch{library, "cuLaunchKernel"};
};

// Returns "libcuda.so.1", or the file that $STENCILD_CUDA_DRIVER names.
const char* DriverPath();

// Loads and initialises the driver on the first call. Fails with FAILED_PRECONDITION if that is not
// possible, and in the forked child of a process that has loaded it. Thread-safe.
absl::StatusOr<const Driver*> LoadDriver();

// Formats a version number: 13010 becomes "13.1".
std::string VersionName(int version);

}  // namespace stencild::runtime::cuda

#endif  // STENCILD_RUNTIME_CUDA_DRIVER_H_

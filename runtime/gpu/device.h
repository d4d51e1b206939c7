// What the runtime needs of a GPU, whether CUDA or SYCL drives it.

#ifndef STENCILD_RUNTIME_GPU_DEVICE_H_
#define STENCILD_RUNTIME_GPU_DEVICE_H_

#include <array>
#include <cstdint>
#include <memory>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "stencild/base/stream.h"
#include "stencild/v1/artifact.pb.h"

namespace stencild::runtime {

// The code of an artifact, loaded onto one device. Thread-safe.
class GpuModule {
 public:
  struct Function {
    void* handle = nullptr;
  };

  virtual ~GpuModule() = default;

  virtual absl::StatusOr<Function> Find(const std::string& symbol) const = 0;

  // Returns the largest number of work groups that one launch can have, at `threads` in each.
  virtual int64_t MostGroups(int threads) const = 0;

  // Puts a one-dimensional grid on `stream`. `parameters` is the bytes of the function's only
  // parameter, a struct that is aligned to 8.
  virtual absl::Status Launch(Function function, uint32_t groups, std::array<uint32_t, 3> threads,
                              absl::Span<const uint64_t> parameters, Stream stream) const = 0;
};

class GpuDevice;

struct FreeMemory {
  const GpuDevice* device = nullptr;
  void operator()(char* address) const;
};

// Owns memory on a device. The host must not dereference it.
using DeviceMemory = std::unique_ptr<char, FreeMemory>;

// A GPU and its memory. The object lives as long as the process. Thread-safe.
class GpuDevice {
 public:
  // Returns the stream that takes the work for which no stream is named.
  virtual Stream default_stream() const { return {}; }

  // Returns memory that is aligned to 256 bytes and not zeroed, or RESOURCE_EXHAUSTED. Requires:
  // bytes > 0.
  virtual absl::StatusOr<DeviceMemory> Allocate(int64_t bytes) const = 0;
  // Waits for the work that may still use the memory, and frees it.
  virtual void Free(char* address) const = 0;

  // Returns whether `address` is ordinary host memory, which kernels cannot access.
  virtual absl::StatusOr<bool> IsOnHost(const void* address) const = 0;

  // These run after the work on `stream`, and return when they are done.
  virtual absl::Status Upload(void* to, const void* from, int64_t bytes,
                              Stream stream = {}) const = 0;
  virtual absl::Status Download(void* to, const void* from, int64_t bytes,
                                Stream stream = {}) const = 0;
  virtual absl::Status Synchronize(Stream stream = {}) const = 0;

  // These are put on `stream`, and return at once.
  virtual absl::Status Copy(void* to, const void* from, int64_t bytes,
                            Stream stream = {}) const = 0;
  virtual absl::Status Zero(void* address, int64_t bytes, Stream stream = {}) const = 0;

  // Calls `enqueue` with at least `bytes` of memory like that of Allocate(), for the work that it
  // puts on `stream`. A call like an earlier one neither allocates nor waits. Requires: bytes > 0.
  virtual absl::Status LendWorkspace(int64_t bytes, Stream stream,
                                     absl::FunctionRef<absl::Status(char*)> enqueue) const = 0;

  virtual absl::StatusOr<std::unique_ptr<GpuModule>> Load(const v1::Artifact& artifact) const = 0;

 protected:
  ~GpuDevice() = default;
};

inline void FreeMemory::operator()(char* address) const { device->Free(address); }

}  // namespace stencild::runtime

#endif  // STENCILD_RUNTIME_GPU_DEVICE_H_

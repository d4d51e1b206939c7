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

  // The largest grid of work groups that have so many threads.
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

// The host must not touch it.
using DeviceMemory = std::unique_ptr<char, FreeMemory>;

// A device lives as long as the process. Thread-safe.
class GpuDevice {
 public:
  // Aligned to 256 bytes, and not zeroed. Fails with RESOURCE_EXHAUSTED. Requires: bytes > 0.
  virtual absl::StatusOr<DeviceMemory> Allocate(int64_t bytes) const = 0;
  // Waits for the work that may still use it.
  virtual void Free(char* address) const = 0;

  // Whether it is the host's ordinary memory, which no kernel can reach.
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

  // Lends `enqueue` memory like Allocate()'s, for the work that it puts on `stream`. A call like an
  // earlier one neither allocates nor waits.
  virtual absl::Status LendWorkspace(int64_t bytes, Stream stream,
                                     absl::FunctionRef<absl::Status(char*)> enqueue) const = 0;

  virtual absl::StatusOr<std::unique_ptr<GpuModule>> Load(const v1::Artifact& artifact) const = 0;

 protected:
  ~GpuDevice() = default;
};

inline void FreeMemory::operator()(char* address) const { device->Free(address); }

}  // namespace stencild::runtime

#endif  // STENCILD_RUNTIME_GPU_DEVICE_H_

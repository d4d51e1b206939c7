#ifndef STENCILD_RUNTIME_CUDA_MODULE_H_
#define STENCILD_RUNTIME_CUDA_MODULE_H_

#include <array>
#include <cstdint>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "base/stream.h"
#include "runtime/cuda/device.h"
#include "stencild/v1/artifact.pb.h"

namespace stencild::runtime::cuda {

// Says why `artifact` cannot run on `device`, if its architecture or the driver's age forbid that.
absl::Status CheckRunsOn(const v1::Artifact& artifact, const DeviceInfo& device);

// Whether the device needs the artifact's PTX, which the driver compiles, in place of its cubin.
bool NeedsPtx(const v1::Artifact& artifact, const DeviceInfo& device);

// The code of an artifact of the CUDA backend, loaded onto one device. Thread-safe.
class Module {
 public:
  struct Function {
    void* handle = nullptr;
  };

  static absl::StatusOr<std::unique_ptr<Module>> Load(const v1::Artifact& artifact,
                                                      const Device& device);
  Module(const Module&) = delete;
  Module& operator=(const Module&) = delete;
  // Waits for the device, since kernels may still be running.
  ~Module();

  absl::StatusOr<Function> Find(const std::string& symbol) const;

  // Puts a one-dimensional grid on `stream`. `parameters` is the bytes of the function's only
  // parameter, a struct that is aligned to 8.
  absl::Status Launch(Function function, uint32_t groups, std::array<uint32_t, 3> threads,
                      absl::Span<const uint64_t> parameters, Stream stream) const;

 private:
  Module(const Device& device, void* handle) : device_(device), handle_(handle) {}

  const Device& device_;
  void* handle_;
};

}  // namespace stencild::runtime::cuda

#endif  // STENCILD_RUNTIME_CUDA_MODULE_H_

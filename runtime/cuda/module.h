#ifndef STENCILD_RUNTIME_CUDA_MODULE_H_
#define STENCILD_RUNTIME_CUDA_MODULE_H_

#include <array>
#include <cstdint>
#include <limits>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "runtime/cuda/device.h"
#include "stencild/base/stream.h"
#include "stencild/v1/artifact.pb.h"

namespace stencild::runtime::cuda {

// Returns an error if `artifact` cannot run on `device`, because of its architecture or an old
// driver.
absl::Status CheckRunsOn(const v1::Artifact& artifact, const DeviceInfo& device);

// Returns whether the cubin does not suit the device, so that the driver must compile the
// artifact's PTX.
bool NeedsPtx(const v1::Artifact& artifact, const DeviceInfo& device);

class Module final : public GpuModule {
 public:
  static absl::StatusOr<std::unique_ptr<Module>> Load(const v1::Artifact& artifact,
                                                      const Device& device);
  Module(const Module&) = delete;
  Module& operator=(const Module&) = delete;
  // Waits for the device, since kernels may still be running.
  ~Module() override;

  absl::StatusOr<Function> Find(const std::string& symbol) const override;
  int64_t MostGroups(int /*threads*/) const override { return std::numeric_limits<int32_t>::max(); }
  absl::Status Launch(Function function, uint32_t groups, std::array<uint32_t, 3> threads,
                      absl::Span<const uint64_t> parameters, Stream stream) const override;

 private:
  Module(const Device& device, void* handle) : device_(device), handle_(handle) {}

  const Device& device_;
  void* handle_;
};

}  // namespace stencild::runtime::cuda

#endif  // STENCILD_RUNTIME_CUDA_MODULE_H_

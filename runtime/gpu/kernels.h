#ifndef STENCILD_RUNTIME_GPU_KERNELS_H_
#define STENCILD_RUNTIME_GPU_KERNELS_H_

#include <cstdint>
#include <memory>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "runtime/gpu/device.h"
#include "runtime/gpu/parameters.h"
#include "runtime/kernel_log.h"
#include "runtime/launch.h"
#include "stencild/base/array.h"
#include "stencild/base/stream.h"
#include "stencild/v1/artifact.pb.h"

namespace stencild::runtime {

// An artifact's kernels on one device. Thread-safe.
class Kernels {
 public:
  // `artifact` must outlive the result.
  static absl::StatusOr<std::unique_ptr<Kernels>> Load(const v1::Artifact& artifact,
                                                       const GpuDevice& device);

  // Puts all the kernels and copies of one call on `stream`.
  absl::Status Enqueue(const Launch& launch, absl::Span<const Argument> arguments,
                       absl::Span<const Scalar> formulas, Stream stream) const;

  // Like Enqueue(), but with a workspace of WorkspaceBytes() that the caller provides.
  int64_t WorkspaceBytes(const Launch& launch) const;
  absl::Status EnqueueStatements(const Launch& launch, absl::Span<const Argument> arguments,
                                 absl::Span<const Scalar> formulas, char* workspace,
                                 Stream stream) const;

 private:
  struct Kernel {
    const v1::Plan::Kernel* entry = nullptr;
    // Only a reduction has `partial` and `combine`.
    GpuModule::Function whole;
    GpuModule::Function partial;
    GpuModule::Function combine;
  };
  // The stream for the kernels, and device memory for a parameter struct that is too large to pass
  // by value.
  struct Queue {
    Stream stream;
    char* large_parameters = nullptr;
  };

  Kernels(const v1::Plan& plan, const GpuDevice& device) : plan_(plan), device_(device) {}

  absl::Status Add(const v1::Plan::Kernel& entry);

  // Waits before and after the kernel, and adds its time to `log`.
  absl::Status RunAndLog(const Launch& launch, int index, const GpuCall& call, const Queue& queue,
                         KernelLog& log) const;
  absl::Status EnqueueKernel(const Kernel& kernel, GpuCall call, const Queue& queue) const;
  absl::Status EnqueueGrid(GpuModule::Function function, int64_t groups, const v1::Plan::Grid& grid,
                           const GpuCall& call, const Queue& queue) const;
  absl::Status EnqueueCopy(const Array& from, const Array& to, Stream stream) const;
  absl::Status EnqueueWrite(char* to, absl::Span<const uint64_t> words, Stream stream) const;

  const v1::Plan& plan_;
  const GpuDevice& device_;
  // Loads from an empty buffer read this element. It must outlive the module, whose destructor
  // waits for the kernels.
  DeviceMemory spare_element_;
  std::unique_ptr<GpuModule> module_;
  std::vector<Kernel> kernels_;
  GpuModule::Function copy_;
  GpuModule::Function write_;
  // The sizes of two areas that follow the temporaries in the workspace.
  int64_t partials_bytes_ = 0;
  int64_t large_parameters_bytes_ = 0;
};

}  // namespace stencild::runtime

#endif  // STENCILD_RUNTIME_GPU_KERNELS_H_

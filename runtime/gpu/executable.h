#ifndef STENCILD_RUNTIME_GPU_EXECUTABLE_H_
#define STENCILD_RUNTIME_GPU_EXECUTABLE_H_

#include <map>
#include <memory>
#include <utility>
#include <vector>

#include "absl/synchronization/mutex.h"
#include "runtime/executable.h"
#include "runtime/gpu/device.h"
#include "runtime/gpu/kernels.h"
#include "runtime/launch_cache.h"
#include "runtime/table_ranges.h"

namespace stencild::runtime {

// The part of an Executable that all GPU platforms share. A subclass chooses the device.
class GpuExecutable : public Executable {
 protected:
  using Executable::Executable;

  // Implements Execute() for arrays that `device` can access. The first call on a device loads the
  // code there.
  absl::Status ExecuteOn(const GpuDevice& device, absl::Span<const Argument> arguments,
                         Stream stream, absl::Span<int64_t> faults);

  // Implements PrepareKernels() in the same way.
  absl::StatusOr<std::unique_ptr<PreparedCall>> PrepareOn(const GpuDevice& device,
                                                          absl::Span<const Argument> arguments,
                                                          Stream stream);

 private:
  // The kernels of one call, with their ranges and their scalars.
  struct Work {
    const Kernels* kernels = nullptr;
    std::shared_ptr<const Launch> launch;
    std::vector<Scalar> formulas;
  };
  class Prepared;

  struct OnDevice {
    OnDevice(std::unique_ptr<Kernels> kernels, const v1::Plan& plan, const Signature& signature)
        : kernels(std::move(kernels)), launches(plan, signature) {}

    const std::unique_ptr<Kernels> kernels;
    LaunchCache launches;
  };

  // Checks where the arrays lie. It is called only when the launch is not in the cache.
  virtual absl::Status CheckPlaces(absl::Span<const Argument> /*arguments*/) const {
    return absl::OkStatus();
  }

  absl::Status Enqueue(const GpuDevice& device, absl::Span<const Argument> arguments,
                       Stream stream);
  absl::StatusOr<Work> FindWork(const GpuDevice& device, absl::Span<const Argument> arguments,
                                Stream stream);
  absl::StatusOr<Launch> MakeLaunch(const GpuDevice& device, absl::Span<const Argument> arguments,
                                    absl::Span<const Scalar> formulas, Stream stream) const;
  absl::StatusOr<OnDevice*> LoadOnto(const GpuDevice& device);

  mutable TableRanges tables_;
  absl::Mutex mutex_;
  std::map<const GpuDevice*, OnDevice> loaded_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace stencild::runtime

#endif  // STENCILD_RUNTIME_GPU_EXECUTABLE_H_

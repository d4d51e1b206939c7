// NVIDIA GPUs and their memory, through the driver, which is loaded on first use.
//
// All work happens in a device's primary context, which CuPy and PyTorch use too. Every call leaves
// the thread's current context as it found it. Thread-safe.

#ifndef STENCILD_RUNTIME_CUDA_DEVICE_H_
#define STENCILD_RUNTIME_CUDA_DEVICE_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "runtime/gpu/device.h"
#include "runtime/gpu/workspace_pool.h"

namespace stencild::runtime::cuda {

struct DeviceInfo {
  // The driver's number for the device, which depends on CUDA_VISIBLE_DEVICES.
  int ordinal = 0;
  std::string name;
  // The compute capability, such as 90 for sm_90.
  int architecture = 0;
  int64_t memory_bytes = 0;
};

// Returns at least one device, and creates no context. Fails with FAILED_PRECONDITION and the cause
// if the driver is missing or too old, or finds no device.
absl::StatusOr<std::vector<DeviceInfo>> ListDevices();

// Returns the newest version of CUDA that the driver supports, such as 13010 for 13.1.
absl::StatusOr<int> DriverVersion();

// Returns the device of the thread's current context, or the first device if there is no context.
absl::StatusOr<DeviceInfo> CurrentDevice();

// Returns the ordinal of the device that holds `address`, or nothing for host memory. Managed
// memory belongs to its device.
absl::StatusOr<std::optional<int>> DeviceHolding(const void* address);

struct Driver;

class Device final : public GpuDevice {
 public:
  static absl::StatusOr<const Device*> Get(int ordinal);
  // Opens the device that CurrentDevice() describes.
  static absl::StatusOr<const Device*> Current();

  const DeviceInfo& info() const { return info_; }

  absl::StatusOr<int64_t> FreeBytes() const;

  absl::StatusOr<DeviceMemory> Allocate(int64_t bytes) const override;
  void Free(char* address) const override;
  absl::StatusOr<bool> IsOnHost(const void* address) const override;
  absl::Status Upload(void* to, const void* from, int64_t bytes, Stream stream = {}) const override;
  absl::Status Download(void* to, const void* from, int64_t bytes,
                        Stream stream = {}) const override;
  absl::Status Synchronize(Stream stream = {}) const override;
  absl::Status Copy(void* to, const void* from, int64_t bytes, Stream stream = {}) const override;
  absl::Status Zero(void* address, int64_t bytes, Stream stream = {}) const override;
  // Refuses a stream that is being captured into a CUDA graph.
  absl::Status LendWorkspace(int64_t bytes, Stream stream,
                             absl::FunctionRef<absl::Status(char*)> enqueue) const override;
  absl::StatusOr<std::unique_ptr<GpuModule>> Load(const v1::Artifact& artifact) const override;

  // Makes later work on `stream` wait for the work that is on `other` now.
  absl::Status Await(Stream stream, Stream other) const;

  // Runs `calls` in this device's context. It is for the other files of this folder.
  absl::Status Call(absl::FunctionRef<absl::Status(const Driver&)> calls) const;

 private:
  Device(DeviceInfo info, void* context);

  const DeviceInfo info_;
  void* const context_;
  mutable WorkspacePool workspaces_;
};

}  // namespace stencild::runtime::cuda

#endif  // STENCILD_RUNTIME_CUDA_DEVICE_H_

// SYCL devices and their memory. The runtime is built without SYCL, so it reaches them through a
// small driver that is compiled into every SYCL artifact (base/abi/sycl.h).

#ifndef STENCILD_RUNTIME_SYCL_DEVICE_H_
#define STENCILD_RUNTIME_SYCL_DEVICE_H_

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "base/abi/sycl.h"
#include "runtime/gpu/device.h"
#include "runtime/gpu/workspace_pool.h"

namespace stencild::runtime::sycl {

// Loads an artifact's code permanently, because SYCL cannot unregister a kernel. Everything below
// requires that some code has been loaded. This starts no thread and opens no device. Thread-safe.
absl::Status LoadCode(const std::string& code);

struct DeviceInfo {
  std::string name;
  bool is_gpu = false;
  bool has_f64 = false;
  int64_t memory_bytes = 0;
  // The largest number of work items in a work group.
  int64_t most_threads = 0;
};

// Returns the devices that can allocate device memory. Fails with FAILED_PRECONDITION if there is
// none.
absl::StatusOr<std::vector<DeviceInfo>> ListDevices();

// A device together with one in-order queue. All work goes to that queue, so the methods ignore
// their `stream`.
class Device final : public GpuDevice {
 public:
  // The ordinal that selects SYCL's default device.
  static constexpr int kDefault = -1;

  // Returns the device at that position in ListDevices(), with a queue that we own.
  static absl::StatusOr<const Device*> Get(int ordinal);
  // Returns the device of the caller's in-order sycl::queue, whose address `stream` holds.
  static absl::StatusOr<const Device*> Of(Stream stream);

  const DeviceInfo& info() const { return info_; }
  Stream default_stream() const override { return {reinterpret_cast<uintptr_t>(queue_)}; }

  absl::StatusOr<DeviceMemory> Allocate(int64_t bytes) const override;
  void Free(char* address) const override;
  // Fails with INVALID_ARGUMENT for another device's memory.
  absl::StatusOr<bool> IsOnHost(const void* address) const override;
  absl::Status Upload(void* to, const void* from, int64_t bytes, Stream stream = {}) const override;
  absl::Status Download(void* to, const void* from, int64_t bytes,
                        Stream stream = {}) const override;
  absl::Status Synchronize(Stream stream = {}) const override;
  absl::Status Copy(void* to, const void* from, int64_t bytes, Stream stream = {}) const override;
  absl::Status Zero(void* address, int64_t bytes, Stream stream = {}) const override;
  absl::Status LendWorkspace(int64_t bytes, Stream stream,
                             absl::FunctionRef<absl::Status(char*)> enqueue) const override;
  absl::StatusOr<std::unique_ptr<GpuModule>> Load(const v1::Artifact& artifact) const override;

 private:
  Device(const sycl_abi::Driver& driver, void* queue, DeviceInfo info);

  static absl::StatusOr<const Device*> WithQueue(const sycl_abi::Driver& driver, void* queue);

  const sycl_abi::Driver& driver_;
  void* const queue_;
  const DeviceInfo info_;
  mutable WorkspacePool workspaces_;
};

}  // namespace stencild::runtime::sycl

#endif  // STENCILD_RUNTIME_SYCL_DEVICE_H_

// SYCL devices and their memory, through the calls that every artifact of that backend brings.

#ifndef STENCILD_RUNTIME_SYCL_DEVICE_H_
#define STENCILD_RUNTIME_SYCL_DEVICE_H_

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "base/abi/sycl.h"
#include "runtime/gpu/device.h"

namespace stencild::runtime::sycl {

// Loads an artifact's code for good, since SYCL has no way to forget a kernel. All below needs one
// to have been loaded. This starts no thread and opens no device. Thread-safe.
absl::Status LoadCode(const std::string& code);

struct DeviceInfo {
  std::string name;
  bool is_gpu = false;
  bool has_f64 = false;
  int64_t memory_bytes = 0;
  // Of a work group.
  int64_t most_threads = 0;
};

// Those that have memory of their own to allocate. Never empty: it fails with FAILED_PRECONDITION.
absl::StatusOr<std::vector<DeviceInfo>> ListDevices();

// A device as one in-order queue reaches it. All its work goes there, so it ignores the streams
// that it is given.
class Device final : public GpuDevice {
 public:
  // An ordinal for SYCL's own choice.
  static constexpr int kDefault = -1;

  // As ListDevices() counts, with a queue of our own.
  static absl::StatusOr<const Device*> Get(int ordinal);
  // With the in-order sycl::queue whose address `stream` holds.
  static absl::StatusOr<const Device*> Of(Stream stream);

  const DeviceInfo& info() const { return info_; }
  Stream queue() const { return {reinterpret_cast<uintptr_t>(queue_)}; }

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
  Device(const sycl_abi::Driver& driver, void* queue, DeviceInfo info)
      : driver_(driver), queue_(queue), info_(std::move(info)) {}

  static absl::StatusOr<const Device*> WithQueue(const sycl_abi::Driver& driver, void* queue);

  void FreeWorkspace() const;

  const sycl_abi::Driver& driver_;
  void* const queue_;
  const DeviceInfo info_;

  // The queue is in order, so calls can share one workspace if they enqueue in turn.
  mutable absl::Mutex mutex_;
  mutable DeviceMemory workspace_ ABSL_GUARDED_BY(mutex_);
  mutable int64_t workspace_bytes_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace stencild::runtime::sycl

#endif  // STENCILD_RUNTIME_SYCL_DEVICE_H_

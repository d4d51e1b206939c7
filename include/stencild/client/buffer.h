// The daemon's devices, and the arrays that stay on them.

#ifndef STENCILD_CLIENT_BUFFER_H_
#define STENCILD_CLIENT_BUFFER_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "../base/scalar.h"
#include "../base/signature.h"
#include "absl/time/time.h"

namespace stencild {

struct Device {
  // "cpu", or "cuda:0", "sycl:0" and so on.
  std::string id;
  std::string description;
  // The backend and the target that jobs on this device are compiled for.
  std::string backend;
  std::string target;
  // These count all owners' buffers and jobs.
  int64_t capacity_bytes = 0;
  int64_t used_bytes = 0;
  int queued_jobs = 0;
  int running_jobs = 0;
};

struct DeviceListing {
  // The GPUs come first, then the CPU, and then SYCL devices that are not GPUs. A buffer that names
  // no device goes to a device of the same kind as the first.
  std::vector<Device> devices;
  // The reason why there is no GPU, or empty if there is one.
  std::string no_gpu_reason;
  // The reason why there is no SYCL device, or empty if there is one.
  std::string no_sycl_reason;
};

struct BufferAxis {
  // The name of the program's dimension along which the axis runs.
  std::string name;
  // The axis holds the indices [start, start + size).
  int64_t start = 0;
  int64_t size = 0;

  bool operator==(const BufferAxis&) const = default;
};

struct BufferSpec {
  ScalarType type = ScalarType::kF64;
  // The axes in memory order: the last is contiguous. A buffer without axes holds one value.
  std::vector<BufferAxis> axes;
  // If empty, the daemon chooses, and prefers the device of the owner's newest buffer.
  std::string device_id;
  // Free text that listings show.
  std::string label;
  // The names of all axes in the order of the owner's own arrays, or empty if that is the memory
  // order. The daemon only stores this, also for snapshots. It has no effect on transfers.
  std::vector<std::string> array_order;
};

// Describes a dense array on a device at one moment. Destroying this object does not delete the
// array.
struct Buffer : BufferSpec {
  std::string id;
  int64_t size_bytes = 0;
  // If the contents have been lost, this gives the reason. An upload makes the buffer usable again.
  std::optional<std::string> loss;
  // When the daemon will delete the buffer. Every use postpones that.
  std::optional<absl::Time> expire_time;
};

// Returns the axes of `buffer` in its `array_order`, as the array that it was made from had them.
std::vector<BufferAxis> InArrayOrder(const BufferSpec& buffer);

// Returns `axes` in the order that is fastest on `device`: the vertical last on a CPU, and the
// horizontal last on a GPU. `signature` gives the kind of each dimension. The order does not affect
// results.
std::vector<BufferAxis> InFastestOrder(const Device& device, const Signature& signature,
                                       std::vector<BufferAxis> axes);

}  // namespace stencild

#endif  // STENCILD_CLIENT_BUFFER_H_

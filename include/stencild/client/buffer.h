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
  // What its jobs are compiled for.
  std::string backend;
  std::string target;
  // These count all owners' buffers and jobs.
  int64_t capacity_bytes = 0;
  int64_t used_bytes = 0;
  int queued_jobs = 0;
  int running_jobs = 0;
};

struct DeviceListing {
  // The GPUs, the CPU, and then SYCL's other devices. A buffer that names no device goes to one
  // like the first.
  std::vector<Device> devices;
  // If there is no GPU, why not.
  std::string no_gpu_reason;
  // If there is no SYCL device, why not.
  std::string no_sycl_reason;
};

struct BufferAxis {
  // That of a program's dimension.
  std::string name;
  // The axis holds the indices [start, start + size).
  int64_t start = 0;
  int64_t size = 0;

  bool operator==(const BufferAxis&) const = default;
};

struct BufferSpec {
  ScalarType type = ScalarType::kF64;
  // In the order of memory: the last is contiguous. A buffer without axes holds one value.
  std::vector<BufferAxis> axes;
  // If empty, the daemon chooses, and prefers the device of the owner's newest buffer.
  std::string device_id;
  // For people.
  std::string label;
  // The names of all axes in the order that the owner's arrays have them, or empty if that is the
  // order of memory. The daemon keeps it, also for snapshots, and it has no effect on transfers.
  std::vector<std::string> array_order;
};

// A dense array on a device, as it was when the daemon described it. This does not own it.
struct Buffer : BufferSpec {
  std::string id;
  int64_t size_bytes = 0;
  // Present if its contents are gone, and says why. An upload makes it ready again.
  std::optional<std::string> loss;
  // Every use puts this off.
  std::optional<absl::Time> expire_time;
};

// The axes of `buffer` in its `array_order`: those of an array like the one that it was made from.
std::vector<BufferAxis> InArrayOrder(const BufferSpec& buffer);

// `axes` in the order in which `device` is fastest: the vertical last on a CPU, and the horizontal
// last on a GPU. `signature` says which is which. Any order of the same axes gives the same result.
std::vector<BufferAxis> InFastestOrder(const Device& device, const Signature& signature,
                                       std::vector<BufferAxis> axes);

}  // namespace stencild

#endif  // STENCILD_CLIENT_BUFFER_H_

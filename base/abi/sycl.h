// How the runtime calls an artifact of the SYCL backend. A change here needs a new kAbiVersion.
//
// stencild itself is built without SYCL. Each artifact is a shared object that holds a launcher for
// each kernel, and also the few calls of the SYCL runtime that we need. A queue is a sycl::queue*.
// Every function returns null, or the text of an exception, which lasts until the thread's next
// call.

#ifndef STENCILD_BASE_ABI_SYCL_H_
#define STENCILD_BASE_ABI_SYCL_H_

#include <array>
#include <cstddef>
#include <cstdint>

namespace stencild::sycl_abi {

using Error = const char*;

// A kernel's launcher has its symbol after this.
inline constexpr const char* kLauncherPrefix = "launch_";
using Launcher = Error(void* queue, size_t groups, const void* parameters);

struct DeviceFacts {
  // Zero if there is no such device.
  int64_t most_threads = 0;
  int64_t memory_bytes = 0;
  int64_t is_gpu = 0;
  int64_t has_f64 = 0;
  std::array<char, 256> name = {};
};

enum Place : int { kHost, kReachable, kOtherDevice };

// The artifact has one of these under this name. backends/sycl/driver.h has their text.
inline constexpr const char* kDriverSymbol = "stencild_sycl_driver";
struct Driver {
  // Artifacts pass each other the runtime's objects, so those of a process must agree in this.
  const char* compiler;
  Error (*describe)(int ordinal, DeviceFacts* facts);
  Error (*describe_queue)(void* queue, DeviceFacts* facts);
  // A new in-order queue, which lasts for good. An ordinal of -1 asks for the default device.
  Error (*open)(int ordinal, void** queue);
  // A copy of another's in-order queue, which lasts for good. Equal queues get the same one.
  Error (*adopt)(void* other, void** queue);
  // The address is null if there is no room.
  Error (*allocate)(void* queue, size_t bytes, void** address);
  Error (*free)(void* queue, void* address);
  Error (*locate)(void* queue, const void* address, int* place);
  // These two do not wait.
  Error (*copy)(void* queue, void* to, const void* from, size_t bytes);
  Error (*zero)(void* queue, void* address, size_t bytes);
  Error (*wait)(void* queue);
};

}  // namespace stencild::sycl_abi

#endif  // STENCILD_BASE_ABI_SYCL_H_

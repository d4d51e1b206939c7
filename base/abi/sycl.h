// How the runtime calls an artifact of the SYCL backend. A change here needs a new kAbiVersion.
//
// stencild itself is built without SYCL. Each artifact is a shared object that holds a launcher for
// each kernel, and wrappers for the few SYCL runtime calls that stencild needs. A `queue` argument
// is a sycl::queue*. Every function returns null on success, or else the text of an exception,
// which is valid until the thread's next call.

#ifndef STENCILD_BASE_ABI_SYCL_H_
#define STENCILD_BASE_ABI_SYCL_H_

#include <array>
#include <cstddef>
#include <cstdint>

namespace stencild::sycl_abi {

using Error = const char*;

// The symbol of a kernel's launcher is this prefix followed by the kernel's symbol.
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

// Each artifact exports a Driver under this symbol. backends/sycl/driver.h has its source text.
inline constexpr const char* kDriverSymbol = "stencild_sycl_driver";
struct Driver {
  // Identifies the SYCL compiler. Artifacts share objects of the SYCL runtime, so all artifacts in
  // a process must have the same value here.
  const char* compiler;
  Error (*describe)(int ordinal, DeviceFacts* facts);
  Error (*describe_queue)(void* queue, DeviceFacts* facts);
  // Creates an in-order queue that is never destroyed. An ordinal of -1 selects the default device.
  Error (*open)(int ordinal, void** queue);
  // Copies the caller's in-order queue. The copy is never destroyed, and equal queues share one.
  Error (*adopt)(void* other, void** queue);
  // Sets `*address` to null if the device is out of memory.
  Error (*allocate)(void* queue, size_t bytes, void** address);
  Error (*free)(void* queue, void* address);
  Error (*locate)(void* queue, const void* address, int* place);
  // `copy` and `zero` are asynchronous.
  Error (*copy)(void* queue, void* to, const void* from, size_t bytes);
  Error (*zero)(void* queue, void* address, size_t bytes);
  Error (*wait)(void* queue);
};

}  // namespace stencild::sycl_abi

#endif  // STENCILD_BASE_ABI_SYCL_H_

// Identifies the GPU stream on which a call runs.

#ifndef STENCILD_BASE_STREAM_H_
#define STENCILD_BASE_STREAM_H_

#include <cstdint>

namespace stencild {

// `handle` is a CUstream, a cudaStream_t, or the address of an in-order sycl::queue. Zero selects
// the default stream. The caller keeps ownership.
struct Stream {
  uintptr_t handle = 0;

  bool operator==(const Stream&) const = default;
};

}  // namespace stencild

#endif  // STENCILD_BASE_STREAM_H_

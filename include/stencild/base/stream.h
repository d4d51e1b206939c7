#ifndef STENCILD_BASE_STREAM_H_
#define STENCILD_BASE_STREAM_H_

#include <cstdint>

namespace stencild {

// A GPU's queue of work, as a number: a CUstream or cudaStream_t, or the address of an in-order
// sycl::queue. Zero is the default.
struct Stream {
  uintptr_t handle = 0;

  bool operator==(const Stream&) const = default;
};

}  // namespace stencild

#endif  // STENCILD_BASE_STREAM_H_

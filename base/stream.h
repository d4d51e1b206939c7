#ifndef STENCILD_BASE_STREAM_H_
#define STENCILD_BASE_STREAM_H_

#include <cstdint>

namespace stencild {

// A GPU's queue of work: a CUstream or cudaStream_t, as a number. Zero is the default stream.
struct Stream {
  uintptr_t handle = 0;

  bool operator==(const Stream&) const = default;
};

}  // namespace stencild

#endif  // STENCILD_BASE_STREAM_H_

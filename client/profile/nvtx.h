// Names stretches of a thread's time for NVIDIA's profilers.

#ifndef STENCILD_CLIENT_PROFILE_NVTX_H_
#define STENCILD_CLIENT_PROFILE_NVTX_H_

#include <string>

namespace stencild::profile {

// An NVTX range that lasts as long as this object. It does nothing unless the process runs under a
// tool such as Nsight Systems, which says so in $NVTX_INJECTION64_PATH.
class NvtxRange {
 public:
  explicit NvtxRange(const std::string& name);
  NvtxRange(const NvtxRange&) = delete;
  NvtxRange& operator=(const NvtxRange&) = delete;
  ~NvtxRange();
};

}  // namespace stencild::profile

#endif  // STENCILD_CLIENT_PROFILE_NVTX_H_

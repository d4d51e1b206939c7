#ifndef STENCILD_CLIENT_PROFILE_BANDWIDTH_H_
#define STENCILD_CLIENT_PROFILE_BANDWIDTH_H_

#include "runtime/gpu/device.h"

namespace stencild::profile {

// Returns how many bytes a large copy reads and writes per second on `device`, or on this thread's
// OpenMP threads if that is null. It is measured once for each device, which takes up to a second
// and 512 MiB. The result is zero if that much memory is not free. Thread-safe.
double CopyBandwidth(const runtime::GpuDevice* device);

}  // namespace stencild::profile

#endif  // STENCILD_CLIENT_PROFILE_BANDWIDTH_H_

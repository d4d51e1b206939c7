#ifndef STENCILD_RUNTIME_CUDA_PLATFORM_H_
#define STENCILD_RUNTIME_CUDA_PLATFORM_H_

#include "runtime/platform.h"

namespace stencild::runtime::cuda {

// Returns this folder's entry in the table of platforms.
Platform CudaPlatform();

}  // namespace stencild::runtime::cuda

#endif  // STENCILD_RUNTIME_CUDA_PLATFORM_H_

#ifndef STENCILD_BACKENDS_CUDA_CUDA_H_
#define STENCILD_BACKENDS_CUDA_CUDA_H_

#include "backends/backend.h"
#include "backends/gpu/dialect.h"

namespace stencild::backends::cuda {

// Compiles for NVIDIA's GPUs with NVRTC, and needs none itself.
Backend CudaBackend();

const gpu::Dialect& CudaDialect();

}  // namespace stencild::backends::cuda

#endif  // STENCILD_BACKENDS_CUDA_CUDA_H_

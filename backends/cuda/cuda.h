#ifndef STENCILD_BACKENDS_CUDA_CUDA_H_
#define STENCILD_BACKENDS_CUDA_CUDA_H_

#include "backends/backend.h"
#include "backends/gpu/dialect.h"

namespace stencild::backends::cuda {

// Returns the backend for NVIDIA's GPUs. It compiles the text of gpu/source.h with NVRTC, and needs
// no GPU itself.
Backend CudaBackend();

const gpu::Dialect& CudaDialect();

}  // namespace stencild::backends::cuda

#endif  // STENCILD_BACKENDS_CUDA_CUDA_H_

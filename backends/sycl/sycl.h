#ifndef STENCILD_BACKENDS_SYCL_SYCL_H_
#define STENCILD_BACKENDS_SYCL_SYCL_H_

#include "backends/backend.h"

namespace stencild::backends::sycl {

// The environment variables that name the compiler and its flags. The daemon sets them for itself
// and its workers.
inline constexpr const char* kCompilerVariable = "STENCILD_SYCL_COMPILER";
inline constexpr const char* kFlagsVariable = "STENCILD_SYCL_FLAGS";
// Without the last two flags, SYCL lets a device's division and square root of f32 be a few bits
// off.
inline constexpr const char* kDefaultFlags =
    "-fsycl -foffload-fp32-prec-div -foffload-fp32-prec-sqrt";

// Returns the SYCL backend. It runs the SYCL compiler that the daemon was started with, and needs
// no device.
Backend SyclBackend();

}  // namespace stencild::backends::sycl

#endif  // STENCILD_BACKENDS_SYCL_SYCL_H_

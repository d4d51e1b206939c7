#ifndef STENCILD_RUNTIME_SYCL_PLATFORM_H_
#define STENCILD_RUNTIME_SYCL_PLATFORM_H_

#include "runtime/platform.h"

namespace stencild::runtime::sycl {

// Returns this folder's entry in the table of platforms.
Platform SyclPlatform();

}  // namespace stencild::runtime::sycl

#endif  // STENCILD_RUNTIME_SYCL_PLATFORM_H_

#ifndef STENCILD_RUNTIME_CPU_PLATFORM_H_
#define STENCILD_RUNTIME_CPU_PLATFORM_H_

#include "runtime/platform.h"

namespace stencild::runtime::cpu {

// Returns this folder's entry in the table of platforms.
Platform CpuPlatform();

}  // namespace stencild::runtime::cpu

#endif  // STENCILD_RUNTIME_CPU_PLATFORM_H_

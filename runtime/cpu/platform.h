#ifndef STENCILD_RUNTIME_CPU_PLATFORM_H_
#define STENCILD_RUNTIME_CPU_PLATFORM_H_

#include "runtime/platform.h"

namespace stencild::runtime::cpu {

// Returns this folder's entry in the table of platforms.
Platform CpuPlatform();

// Returns the processor's model, and the number of threads that a call uses.
std::string DescribeHost();

}  // namespace stencild::runtime::cpu

#endif  // STENCILD_RUNTIME_CPU_PLATFORM_H_

// Which CPU targets this host can run.

#ifndef STENCILD_RUNTIME_CPU_HOST_H_
#define STENCILD_RUNTIME_CPU_HOST_H_

#include <string>

#include "absl/strings/string_view.h"

namespace stencild::runtime::cpu {

// Returns the best target for this processor, such as "x86-64-v3".
std::string HostTarget();

bool HostRuns(absl::string_view target);

}  // namespace stencild::runtime::cpu

#endif  // STENCILD_RUNTIME_CPU_HOST_H_

#ifndef STENCILD_BACKENDS_CPU_PARALLEL_H_
#define STENCILD_BACKENDS_CPU_PARALLEL_H_

#include <cstddef>

#include "absl/functional/function_ref.h"

namespace stencild::backends::cpu {

// Calls `task` with 0 to `count` - 1, starting them in that order, and waits for all. It uses this
// thread and a few more, if the process has the cores for them and may create them.
void RunInParallel(size_t count, absl::FunctionRef<void(size_t)> task);

}  // namespace stencild::backends::cpu

#endif  // STENCILD_BACKENDS_CPU_PARALLEL_H_

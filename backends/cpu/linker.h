#ifndef STENCILD_BACKENDS_CPU_LINKER_H_
#define STENCILD_BACKENDS_CPU_LINKER_H_

#include <set>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "backends/cpu/target.h"

namespace stencild::backends::cpu {

// Links `objects` into a shared object that asks the client's loader for `libraries`. The daemon's
// machine need not have them. Thread-safe, though links take turns.
absl::StatusOr<std::string> LinkSharedObject(Architecture architecture,
                                             std::vector<std::string> objects,
                                             const std::set<std::string>& libraries);

}  // namespace stencild::backends::cpu

#endif  // STENCILD_BACKENDS_CPU_LINKER_H_

// Links object files with LLD, in this process and without touching the disk.

#ifndef STENCILD_BACKENDS_CPU_LLVM_LINKER_H_
#define STENCILD_BACKENDS_CPU_LLVM_LINKER_H_

#include <set>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "backends/cpu/llvm/target.h"

namespace stencild::backends::cpu {

// Links `objects` into a shared object that depends on `libraries`. The client's loader resolves
// those, so the daemon's host need not have them. It is thread-safe, but only one link runs at a
// time.
absl::StatusOr<std::string> LinkSharedObject(Architecture architecture,
                                             std::vector<std::string> objects,
                                             const std::set<std::string>& libraries);

}  // namespace stencild::backends::cpu

#endif  // STENCILD_BACKENDS_CPU_LLVM_LINKER_H_

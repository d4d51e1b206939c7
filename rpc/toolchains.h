// Compares the toolchains of daemons. Two daemons of the same build share a backend's cache keys
// only if they have the same toolchain for that backend.

#ifndef STENCILD_RPC_TOOLCHAINS_H_
#define STENCILD_RPC_TOOLCHAINS_H_

#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "stencild/v1/service.pb.h"

namespace stencild {

// Returns the toolchain of each available backend, such as "cuda (NVRTC 13.0)".
inline std::vector<std::string> Toolchains(const v1::ListBackendsResponse& list) {
  std::vector<std::string> toolchains;
  for (const auto& backend : list.backends()) {
    if (!backend.unavailable().empty()) continue;
    toolchains.push_back(absl::StrCat(backend.name(), " (", backend.version(), ")"));
  }
  return toolchains;
}

// Returns the elements of `toolchains` that are not among the toolchains in `list`.
inline std::vector<std::string> MissingToolchains(std::vector<std::string> toolchains,
                                                  const v1::ListBackendsResponse& list) {
  for (const std::string& present : Toolchains(list)) std::erase(toolchains, present);
  return toolchains;
}

}  // namespace stencild

#endif  // STENCILD_RPC_TOOLCHAINS_H_

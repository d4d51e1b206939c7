// Describes why a cached artifact does not serve a request.

#ifndef STENCILD_SERVER_COMPILE_DIFFERENCES_H_
#define STENCILD_SERVER_COMPILE_DIFFERENCES_H_

#include <string>
#include <vector>

#include "stencild/v1/artifact.pb.h"

namespace stencild::server {

struct Differences {
  // Each names one part of the cache key, and then what the cached artifact has and what is wanted,
  // as in "the target (x86-64-v3, not x86-64-v4)".
  std::vector<std::string> phrases;
  // Ranks artifacts. The one with the least distance is the most like the wanted one.
  int distance = 0;
};

// `wanted` needs no code. `cached` may have been imported, so it need not be valid.
Differences Compare(const v1::Artifact& cached, const v1::Artifact& wanted);

}  // namespace stencild::server

#endif  // STENCILD_SERVER_COMPILE_DIFFERENCES_H_

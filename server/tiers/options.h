#ifndef STENCILD_SERVER_TIERS_OPTIONS_H_
#define STENCILD_SERVER_TIERS_OPTIONS_H_

#include <string>
#include <vector>

#include "absl/time/time.h"
#include "rpc/credentials.h"

namespace stencild::server {

struct UpstreamOptions {
  std::vector<std::string> addresses;
  Credentials credentials;
  // For one artifact, from all upstreams together.
  absl::Duration timeout = absl::Seconds(30);
  // An upstream that has failed is not asked again for so long.
  absl::Duration rest = absl::Seconds(10);
};

}  // namespace stencild::server

#endif  // STENCILD_SERVER_TIERS_OPTIONS_H_

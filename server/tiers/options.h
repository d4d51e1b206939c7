// The settings for upstreams, which are other daemons that this one asks before it compiles.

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
  // The time limit for fetching one artifact, over all upstreams together.
  absl::Duration timeout = absl::Seconds(30);
  // The cooldown: how long an upstream is skipped after it has failed.
  absl::Duration rest = absl::Seconds(10);
};

}  // namespace stencild::server

#endif  // STENCILD_SERVER_TIERS_OPTIONS_H_

// Rendezvous hashing, which spreads cache keys over the upstreams.

#ifndef STENCILD_SERVER_TIERS_RENDEZVOUS_H_
#define STENCILD_SERVER_TIERS_RENDEZVOUS_H_

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "base/sha256.h"

namespace stencild::server {

// Returns the indices of `names` in the order in which to ask them for `key`. Every node computes
// the same order independently, and adding or removing a name moves only that name's share of the
// keys.
//
// Nodes of different releases must agree on the order, so the score must not change.
inline std::vector<int> RendezvousOrder(const std::string& key,
                                        const std::vector<std::string>& names) {
  std::vector<std::pair<std::string, int>> scores;
  for (const std::string& name : names) {
    scores.emplace_back(Sha256(absl::StrCat(key, " ", name)), scores.size());
  }
  std::ranges::sort(scores);
  std::vector<int> order(names.size());
  std::ranges::transform(scores, order.begin(), [](const auto& score) { return score.second; });
  return order;
}

}  // namespace stencild::server

#endif  // STENCILD_SERVER_TIERS_RENDEZVOUS_H_

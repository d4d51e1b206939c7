// Works out how loops nest in a flat table, in which a loop comes after its carries and its body.
// The graph's nodes and a kernel's instructions are both such tables.

#ifndef STENCILD_IR_LOOP_NEST_H_
#define STENCILD_IR_LOOP_NEST_H_

#include <algorithm>
#include <iterator>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "stencild/base/signature.h"

namespace stencild::ir {

// Returns, for each entry, the innermost loop on whose carries it depends, or kNone. For a loop,
// that is the one around it. `carries_of` gives the carries of a loop, and none for other entries.
template <typename Entry, typename CarriesOf>
std::vector<int> InnermostLoops(const std::vector<Entry>& entries, CarriesOf carries_of) {
  // The loops around each entry, in ascending order. An inner loop comes before an outer one.
  using Loops = absl::InlinedVector<int, 2>;
  std::vector<Loops> around(entries.size());
  for (int id = 0; id < entries.size(); ++id) {
    for (const int carry : carries_of(entries[id])) around[carry] = {id};
  }
  std::vector<int> innermost;
  for (int id = 0; id < entries.size(); ++id) {
    for (const int operand : entries[id].operands) {
      Loops both;
      std::ranges::set_union(around[id], around[operand], std::back_inserter(both));
      around[id].assign(std::ranges::upper_bound(both, id), both.end());
    }
    innermost.push_back(around[id].empty() ? kNone : around[id].front());
  }
  return innermost;
}

}  // namespace stencild::ir

#endif  // STENCILD_IR_LOOP_NEST_H_

#ifndef STENCILD_BACKENDS_REFERENCE_SCAN_RANGES_H_
#define STENCILD_BACKENDS_REFERENCE_SCAN_RANGES_H_

#include <map>

#include "backends/reference/call.h"

namespace stencild::reference {

// The levels over which each scan of `statement` runs: those that its consumers demand. `domains`
// has a box for each assignment.
std::map<ir::NodeId, Interval> ScanRanges(const Call& call, const ir::Statement& statement,
                                          const std::vector<Box>& domains);

}  // namespace stencild::reference

#endif  // STENCILD_BACKENDS_REFERENCE_SCAN_RANGES_H_

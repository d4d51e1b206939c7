// Finds the levels that each scan covers, for the reference interpreter.

#ifndef STENCILD_BACKENDS_REFERENCE_SCAN_RANGES_H_
#define STENCILD_BACKENDS_REFERENCE_SCAN_RANGES_H_

#include <map>

#include "backends/reference/call.h"

namespace stencild::reference {

// Returns the range of levels for each scan of `statement`. A scan runs over the levels that its
// consumers demand, which are found by propagating the assignments' domains backwards through the
// nodes. `domains` has a box for each assignment.
std::map<ir::NodeId, Interval> ScanRanges(const Call& call, const ir::Statement& statement,
                                          const std::vector<Box>& domains);

}  // namespace stencild::reference

#endif  // STENCILD_BACKENDS_REFERENCE_SCAN_RANGES_H_

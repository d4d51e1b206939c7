// How kernels report a fault to the runtime. A change here needs a new kAbiVersion.
//
// Each fault field is zero or negative if nothing went wrong. An i32 field belongs to the `while`
// loops, and holds one more than the index of a fault in the plan. An i64 field belongs to the
// checking mode, and holds the highest code among the points of one assignment:
//
//   A bad read:          kBadRead + the fault's index
//   A NaN or infinity:   (kMostFaults - the fault's index) << kPlaceBits
//                        + (kLastPoint - the point's number) * 2 + (1 for a NaN)
//
// So a bad read wins, then the earliest operation, and then the first point.
//
// A point's number has one digit for each of the fault's dimensions, with the first as the most
// significant. The digit counts from kPointMargin before the lowest index that any argument holds
// along the dimension, to kPointMargin after the highest. An index beyond that is clamped. If no
// argument has the dimension, the lowest index counts as 0 and the highest as kAssumedSize - 1.

#ifndef STENCILD_BASE_ABI_FAULT_H_
#define STENCILD_BASE_ABI_FAULT_H_

#include <cstdint>

namespace stencild::fault {

inline constexpr int64_t kBadRead = int64_t{1} << 62;

inline constexpr int kPlaceBits = 41;
inline constexpr int64_t kMostFaults = (kBadRead >> kPlaceBits) - 1;
inline constexpr int64_t kLastPoint = (int64_t{1} << (kPlaceBits - 1)) - 1;

inline constexpr int64_t kPointMargin = 8;
inline constexpr int64_t kAssumedSize = 1024;

}  // namespace stencild::fault

#endif  // STENCILD_BASE_ABI_FAULT_H_

// What the compiler and the runtime assume about a launch plan, beyond its schema.

#ifndef STENCILD_BASE_ABI_PLAN_H_
#define STENCILD_BASE_ABI_PLAN_H_

#include <cstddef>

namespace stencild {

// The runtime keeps this many boxes of a region apart. With more, a kernel visits their whole hull.
inline constexpr size_t kMostPartsOfARegion = 8;

}  // namespace stencild

#endif  // STENCILD_BASE_ABI_PLAN_H_

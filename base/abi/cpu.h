// How the runtime calls a CPU kernel. A change here needs a new kAbiVersion.

#ifndef STENCILD_BASE_ABI_CPU_H_
#define STENCILD_BASE_ABI_CPU_H_

#include <array>
#include <cstdint>

#include "stencild/base/interval.h"
#include "stencild/base/signature.h"

namespace stencild {

struct Extent {
  int64_t start = 0;
  int64_t size = 0;
  // In elements.
  int64_t stride = 0;
};

// A buffer's extent along each of its dimensions. An empty buffer has zeros throughout and points
// at one readable element, which is where a clamped load ends up.
using Geometry = std::array<Extent, kMaxRank>;

// A kernel may read this much before and after a temporary that is not empty.
inline constexpr int kBytesAroundTemporaries = 4096;

// `buffers` and `geometry` have an entry for each of the plan's buffers, and `formulas` has the
// bits of each formula. `ranges` has an entry for each loop from the outermost, and then
// for the sweep. Only the sweep may be empty.
using KernelFunction = void (*)(char* const* buffers, const Geometry* geometry,
                                const uint64_t* formulas, const Interval* ranges);

}  // namespace stencild

#endif  // STENCILD_BASE_ABI_CPU_H_

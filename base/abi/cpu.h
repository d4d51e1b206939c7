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

// A buffer's extent along each of its dimensions. An empty buffer has all zeros here, and points at
// one readable element, which clamped loads read.
using Geometry = std::array<Extent, kMaxRank>;

inline constexpr int kCacheLine = 64;

// A kernel may read this many bytes before and after a non-empty temporary that has dimensions.
inline constexpr int kBytesAroundTemporaries = 4096;

// These bits say which of a call's outputs should bypass the cache.
enum StreamingAdvice : uint64_t {
  // The rows of a grid, which are whole cache lines apart.
  kStreamRows = 1,
  // Columns of contiguous levels.
  kStreamColumns = 2,
};

// The entry point of a kernel. `buffers` and `geometry` have an entry for each buffer of the launch
// plan. `formulas` has the bits of each formula's value, and then those of StreamingAdvice.
// `ranges` has an entry for each loop, outermost first, and then one for the sweep. Only the
// sweep's range may be empty.
using KernelFunction = void (*)(char* const* buffers, const Geometry* geometry,
                                const uint64_t* formulas, const Interval* ranges);

}  // namespace stencild

#endif  // STENCILD_BASE_ABI_CPU_H_

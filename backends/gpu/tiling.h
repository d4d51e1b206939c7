// Distributes a kernel's points over the threads of a GPU.
//
// Each work group covers one tile of the loops. Consecutive threads take consecutive points of the
// innermost loop, so that their accesses coalesce. Each thread may take several points along one
// other loop, usually levels, and then loads a column's neighbours and weights once for all of
// them.
//
//   Before:  for k: for cell: out[cell, k] = a[table[cell], k]
//   After:   a work group of 64 threads covers 64 cells and 4 levels,
//            and each thread computes 4 levels of one cell

#ifndef STENCILD_BACKENDS_GPU_TILING_H_
#define STENCILD_BACKENDS_GPU_TILING_H_

#include <array>
#include <vector>

#include "absl/status/status.h"
#include "compiler/loops/loops.h"
#include "compiler/loops/unroll.h"
#include "compiler/machine.h"
#include "stencild/base/signature.h"
#include "stencild/v1/artifact.pb.h"

namespace stencild::backends::gpu {

// Whether the fastest extent of a variant's work group counts points or threads. The two differ by
// the SIMD width. Apart from CheckWorkGroup(), everything in this file expects points.
enum class Extents { kOfPoints, kOfThreads };

// Returns an error if a GPU cannot use the variant's work group or SIMD width.
absl::Status CheckWorkGroup(const v1::Variant& variant, Extents counted);

// Returns the register pressure that one point may have, given the variant's work group and SIMD
// width.
int RegisterBudgetPerPoint(const v1::Variant& variant, const compiler::Machine& machine);

struct Tiling {
  struct Loop {
    // The extent of the work group that runs along this loop, where 0 is the fastest-varying. It is
    // kNone if there is none.
    int axis = kNone;
    int threads = 1;
    // Each thread takes this many points, which lie `spacing` apart.
    int points = 1;
    int spacing = 1;

    int tile() const { return threads * points; }
    // Returns the distance from one thread's first point to the next thread's.
    int pitch() const { return spacing == 1 ? points : 1; }
  };

  // Returns the displacement of each of a thread's points from its first.
  std::vector<compiler::Displacement> Points() const;
  // Returns the threads of a work group along each extent, from the fastest-varying.
  std::array<int, 3> Threads() const;

  // One entry for each of the kernel's parallel loops, in the same order.
  std::vector<Loop> loops;
  // Indices into `loops`, beginning with the loop along which consecutive work groups advance.
  std::vector<int> order;
  // Whether the kernel's time goes into arithmetic, and not into waiting for memory.
  bool is_arithmetic_bound = false;
};

// Requires: CheckWorkGroup() passes.
Tiling ChooseTiling(const compiler::Kernel& kernel, const Signature& signature,
                    const v1::Variant& variant, const compiler::Machine& machine);

}  // namespace stencild::backends::gpu

#endif  // STENCILD_BACKENDS_GPU_TILING_H_

// How a kernel's points are dealt to the threads of a GPU.
//
// Each work group covers one tile of the loops. Consecutive threads take consecutive points of the
// innermost loop, so that their accesses coalesce. Each thread may take several points along one
// other loop, usually levels, and then loads a column's neighbours and weights once for all.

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

// What a variant's work group counts along its fastest extent. All that follows takes points.
enum class Extents { kOfPoints, kOfThreads };

// Says why the variant's work group and SIMD width cannot be used, if they cannot.
absl::Status CheckWorkGroup(const v1::Variant& variant, Extents counted);

// The register pressure that one point may have under those options.
int RegisterBudgetPerPoint(const v1::Variant& variant, const compiler::Machine& machine);

struct Tiling {
  struct Loop {
    // The extent of the work group that runs along it, from the fastest-varying, or kNone.
    int axis = kNone;
    int threads = 1;
    // Each thread takes this many, `spacing` apart.
    int points = 1;
    int spacing = 1;

    int tile() const { return threads * points; }
    // From one thread's first point to the next thread's.
    int pitch() const { return spacing == 1 ? points : 1; }
  };

  // Where a thread's points lie from its first.
  std::vector<compiler::Displacement> Points() const;
  // The threads of a work group, from the fastest-varying extent.
  std::array<int, 3> Threads() const;

  // As in the kernel.
  std::vector<Loop> loops;
  // The loops, from the one along which consecutive work groups advance.
  std::vector<int> order;
};

// Requires: CheckWorkGroup() passes.
Tiling ChooseTiling(const compiler::Kernel& kernel, const Signature& signature,
                    const v1::Variant& variant, const compiler::Machine& machine);

}  // namespace stencild::backends::gpu

#endif  // STENCILD_BACKENDS_GPU_TILING_H_

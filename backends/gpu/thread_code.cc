#include "backends/gpu/thread_code.h"

#include <utility>

#include "backends/gpu/registers.h"
#include "compiler/loops/branches.h"
#include "compiler/loops/prefetch_levels.h"
#include "compiler/loops/redirect_loads.h"
#include "compiler/loops/register_pressure.h"
#include "compiler/loops/unroll.h"

namespace stencild::backends::gpu {

compiler::Kernel CodeOfThread(const compiler::Kernel& kernel, const Tiling& tiling,
                              const compiler::Machine& machine, v1::Plan& plan) {
  compiler::Kernel code = RedirectLoads(Unroll(kernel, tiling.Points()));
  if (kernel.sweep && !tiling.is_arithmetic_bound) {
    const int start = plan.formulas_size();
    for (const v1::Node::Kind side : {v1::Node::START, v1::Node::STOP}) {
      *plan.add_formulas() =
          compiler::BoundOfRegion(side, kernel.sweep_region, kernel.sweep->dimension);
    }
    compiler::Kernel prefetching = PrefetchLevels(code, start, start + 1);
    const auto [x, y, z] = tiling.Threads();
    if (RegisterPressure(prefetching) <= RegisterBudget(machine, x * y * z)) {
      code = std::move(prefetching);
    }
  }
  return FindBranches(std::move(code), machine);
}

}  // namespace stencild::backends::gpu

// Turns a kernel, which computes one point, into the code that one GPU thread runs. These passes of
// the compiler run here, because they depend on the tiling or must come after the launch plan:
//
//   Unroll           computes all the thread's points
//   RedirectLoads    keeps loads that coordinates rule out from fetching memory
//   PrefetchLevels   loads a scan's next level early, if it waits for memory and has registers
//   FindBranches     skips costly work that the thread does not need

#ifndef STENCILD_BACKENDS_GPU_THREAD_CODE_H_
#define STENCILD_BACKENDS_GPU_THREAD_CODE_H_

#include "backends/gpu/tiling.h"
#include "compiler/loops/loops.h"
#include "compiler/machine.h"
#include "stencild/v1/artifact.pb.h"

namespace stencild::backends::gpu {

// The result serves only to emit code. The formulas that it needs are appended to `plan`.
compiler::Kernel CodeOfThread(const compiler::Kernel& kernel, const Tiling& tiling,
                              const compiler::Machine& machine, v1::Plan& plan);

}  // namespace stencild::backends::gpu

#endif  // STENCILD_BACKENDS_GPU_THREAD_CODE_H_

// Merges kernels of one statement, so that a GPU moves each field through memory less often.
//
//   Before:  for i: t[i] = exp(a[i])
//            for i in D1: x[i] = t[i] + b[i]
//            for i in D2: y[i] = t[i] * b[i]
//   After:   for i in D1 or D2:  t = exp(a[i])
//                                if i is in D1: x[i] = t + b[i]
//                                if i is in D2: y[i] = t * b[i]
//
// The pass first tries to merge each kernel with the kernels that load its temporaries, and then
// with those that load the same fields. It keeps a merge if join_kernels.h can build the kernel, if
// no third kernel must run between the two, and if the result fits the registers. So each merged
// kernel grows as far as its own registers allow.
//
// A CPU keeps temporaries in its cache, and gains only where a scan takes in its only consumer.
// That work then fills the time in which the scan waits for its carries.

#ifndef STENCILD_COMPILER_LOOPS_MERGE_KERNELS_H_
#define STENCILD_COMPILER_LOOPS_MERGE_KERNELS_H_

#include "compiler/loops/loops.h"
#include "stencild/base/signature.h"

namespace stencild::compiler {

enum class Merging { kAll, kScanWithItsConsumer };

// No merged kernel has a RegisterPressure() above `register_budget`. Temporaries that are no longer
// stored are removed from the plan, which renumbers the buffers.
LoopProgram MergeKernels(LoopProgram program, const Signature& signature, Merging merging,
                         int register_budget);

}  // namespace stencild::compiler

#endif  // STENCILD_COMPILER_LOOPS_MERGE_KERNELS_H_

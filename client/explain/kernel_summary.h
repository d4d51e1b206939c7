// Relates each kernel of a launch plan to the nodes and assignments of the program that it
// computes.

#ifndef STENCILD_CLIENT_EXPLAIN_KERNEL_SUMMARY_H_
#define STENCILD_CLIENT_EXPLAIN_KERNEL_SUMMARY_H_

#include <map>
#include <vector>

#include "client/explain/explanation.h"
#include "client/explain/known_ranges.h"
#include "stencild/ir/program.h"
#include "stencild/v1/artifact.pb.h"

namespace stencild::explain {

struct KernelSummary {
  const v1::Plan::Kernel* entry = nullptr;
  // The index of the kernel's statement in the launch plan.
  int statement = 0;
  // The indices of the buffers that the kernel loads, in ascending order.
  std::vector<int> loads;
  // The ranges of the kernel's loops. Those of other dimensions are unbounded.
  Ranges ranges;
  // What the kernel touches of each buffer that it loads or stores.
  std::map<int, Ranges> touched;
  bool reduces = false;
  Fused fused;
};

// Returns a summary of each kernel, in the order in which they run. The summaries point into
// `plan`.
std::vector<KernelSummary> SummarizeKernels(const ir::Program& program, const v1::Plan& plan);

}  // namespace stencild::explain

#endif  // STENCILD_CLIENT_EXPLAIN_KERNEL_SUMMARY_H_

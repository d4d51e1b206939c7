// Traces the kernels of a plan back to the program's nodes and assignments.

#ifndef STENCILD_CLIENT_EXPLAIN_KERNEL_SURVEY_H_
#define STENCILD_CLIENT_EXPLAIN_KERNEL_SURVEY_H_

#include <vector>

#include "client/explain/explanation.h"
#include "stencild/base/interval.h"
#include "stencild/ir/program.h"
#include "stencild/v1/artifact.pb.h"

namespace stencild::explain {

struct SurveyedKernel {
  const v1::Plan::Kernel* entry = nullptr;
  // A place in the plan's steps.
  int step = 0;
  // Buffers, in ascending order.
  std::vector<int> loads;
  // For each dimension, the hull of the assignments that the kernel works for. A bound that comes
  // with the call is left open.
  std::vector<Interval> ranges;
  bool reduces = false;
  Fused fused;
};

// In the order in which they run. They point into `plan`.
std::vector<SurveyedKernel> SurveyKernels(const ir::Program& program, const v1::Plan& plan);

}  // namespace stencild::explain

#endif  // STENCILD_CLIENT_EXPLAIN_KERNEL_SURVEY_H_

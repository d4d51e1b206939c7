// The one emitter for the GPU languages.

#ifndef STENCILD_BACKENDS_GPU_SOURCE_H_
#define STENCILD_BACKENDS_GPU_SOURCE_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "backends/gpu/dialect.h"
#include "backends/gpu/function.h"
#include "compiler/trace.h"
#include "stencild/ir/program.h"
#include "stencild/v1/artifact.pb.h"

namespace stencild::backends::gpu {

struct Source {
  // It includes no header.
  std::string text;
  // Each of its kernels has a grid.
  v1::Plan plan;
  std::vector<Function> functions;
};

// Requires: `variant` is complete and has been checked.
absl::StatusOr<Source> EmitSource(const ir::Program& program, const v1::Variant& variant,
                                  const Dialect& dialect, compiler::Trace trace = {});

}  // namespace stencild::backends::gpu

#endif  // STENCILD_BACKENDS_GPU_SOURCE_H_

// Turns a program into the source text of its GPU kernels. All GPU backends share this emitter, and
// each adds a Dialect and a compiler for the text.
//
//   program -> kernels that fit the registers       registers.h
//           -> points for each thread               tiling.h
//           -> the code of a thread                 thread_code.h
//           -> a struct and a function for each     kernel_emitter.h
//
// The text begins with the dialect's preamble and a kernel that copies strided memory.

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
  // The text includes no header.
  std::string text;
  // The launch plan, in which each kernel has its grid.
  v1::Plan plan;
  std::vector<Function> functions;
};

// Requires: `variant` has been checked, and its defaults have been filled in.
absl::StatusOr<Source> EmitSource(const ir::Program& program, const v1::Variant& variant,
                                  const Dialect& dialect, compiler::Trace trace = {});

}  // namespace stencild::backends::gpu

#endif  // STENCILD_BACKENDS_GPU_SOURCE_H_

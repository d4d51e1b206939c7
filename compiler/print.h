// The results of the passes as text, for people. Nothing reads it back.

#ifndef STENCILD_COMPILER_PRINT_H_
#define STENCILD_COMPILER_PRINT_H_

#include <string>

#include "absl/types/span.h"
#include "compiler/graph/domains.h"
#include "compiler/graph/schedule.h"
#include "compiler/loops/loops.h"
#include "stencild/ir/program.h"

namespace stencild::compiler {

// `program` is the one that the result was made from.
std::string Print(const ir::Program& program, const Domains& domains);
std::string Print(const ir::Program& program, const Schedule& schedule);
// The kernels, after a key to their dimensions, formulas and buffers.
std::string Print(const ir::Program& program, const LoopProgram& loops);
// Prints the kernels alone.
std::string Print(absl::Span<const Kernel> kernels);

}  // namespace stencild::compiler

#endif  // STENCILD_COMPILER_PRINT_H_

// Prints the results of the passes for `stencilctl explain`. Nothing parses this text.

#ifndef STENCILD_COMPILER_PRINT_H_
#define STENCILD_COMPILER_PRINT_H_

#include <string>

#include "absl/types/span.h"
#include "compiler/graph/contract.h"
#include "compiler/graph/domains.h"
#include "compiler/graph/schedule.h"
#include "compiler/loops/loops.h"
#include "stencild/ir/program.h"

namespace stencild::compiler {

// In each of these, `program` is the program that the result was made from.
std::string Print(const ir::Program& program, const Domains& domains);
std::string Print(const ir::Program& program, const Schedule& schedule);
// Prints the kernels after a legend of their dimensions, formulas, buffers and column groups.
std::string Print(const ir::Program& program, const LoopProgram& loops);
std::string Print(const FusedProducts& products);
// Prints the kernels alone.
std::string Print(absl::Span<const Kernel> kernels);

}  // namespace stencild::compiler

#endif  // STENCILD_COMPILER_PRINT_H_

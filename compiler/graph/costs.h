// Estimates for each of a program's values, by which the scheduler decides what to store.

#ifndef STENCILD_COMPILER_GRAPH_COSTS_H_
#define STENCILD_COMPILER_GRAPH_COSTS_H_

#include <cstdint>
#include <vector>

#include "stencild/ir/program.h"

namespace stencild::compiler {

// The simple instructions that it takes to compute it from the arguments and the results of scans.
// A value that is reached twice counts twice, as it does when a shift or a gather lies on one of
// the ways.
std::vector<int64_t> Costs(const ir::Program& program, int gather_cost);

// Whether it takes more from memory than one level of one column.
std::vector<bool> LoadsSeveral(const ir::Program& program);

}  // namespace stencild::compiler

#endif  // STENCILD_COMPILER_GRAPH_COSTS_H_

// Estimates for each of a program's values, by which the scheduler decides what to store.

#ifndef STENCILD_COMPILER_GRAPH_COSTS_H_
#define STENCILD_COMPILER_GRAPH_COSTS_H_

#include <cstdint>
#include <vector>

#include "stencild/ir/program.h"

namespace stencild::compiler {

// Returns the number of simple instructions that compute `node` from its operands.
int64_t OwnCost(const ir::Node& node, int gather_cost);

// Returns, for each node, the number of simple instructions that compute it from the arguments and
// the results of scans. An operand that is reached along two paths counts twice, because it is in
// fact computed twice when a shift or a gather lies on one of the paths.
std::vector<int64_t> Costs(const ir::Program& program, int gather_cost);

// Returns, for each node, whether it is a math function or pointwise arithmetic on one that has the
// same dimensions.
std::vector<bool> CallsMath(const ir::Program& program);

// Returns, for each node, whether computing it takes more than one load that varies with both the
// column and the level.
std::vector<bool> LoadsSeveral(const ir::Program& program);

}  // namespace stencild::compiler

#endif  // STENCILD_COMPILER_GRAPH_COSTS_H_

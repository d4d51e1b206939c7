// Estimates for each of a program's values, by which the scheduler decides what to store.

#ifndef STENCILD_COMPILER_GRAPH_COSTS_H_
#define STENCILD_COMPILER_GRAPH_COSTS_H_

#include <cstdint>
#include <vector>

#include "stencild/ir/program.h"

namespace stencild::compiler {

// Returns the number of simple instructions that compute `node` from its operands.
int64_t OwnCost(const ir::Node& node, int gather_cost);

struct Cost {
  // The simple instructions that compute the node from the arguments and from the values that are
  // likely to be stored. An operand that is reached along two paths counts twice, because it is in
  // fact computed twice when a shift or a gather lies on one of the paths.
  int64_t instructions = 0;
  // This holds for a reduction over ranges, and for a value whose own shifts would repeat more than
  // `cost_of_storing`. Its consumers count it as one load.
  bool is_likely_stored = false;
};

// Without the values that are likely to be stored, each stage of a Runge-Kutta step would seem to
// cost as much as all the stages before it, and so every shifted part of it would be stored.
std::vector<Cost> Costs(const ir::Program& program, int gather_cost, int cost_of_storing);

// Returns, for each node, whether it is a math function or pointwise arithmetic on one that has the
// same dimensions.
std::vector<bool> CallsMath(const ir::Program& program);

// Returns, for each node, whether computing it takes more than one load that varies with both the
// column and the level.
std::vector<bool> LoadsSeveral(const ir::Program& program);

}  // namespace stencild::compiler

#endif  // STENCILD_COMPILER_GRAPH_COSTS_H_

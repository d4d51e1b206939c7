#ifndef STENCILD_COMPILER_LOWER_LOOP_ORDER_H_
#define STENCILD_COMPILER_LOWER_LOOP_ORDER_H_

#include <vector>

#include "base/values/layout.h"
#include "compiler/machine.h"
#include "stencild/base/signature.h"
#include "stencild/ir/dimension_set.h"

namespace stencild::compiler {

// Chooses the order of a kernel's loops, and of a temporary's dimensions in memory, to suit the
// layout of the arguments. Each field votes for its contiguous dimension, and the winner goes
// innermost. So one argument with an unusual layout does not slow down the accesses to the others.
//
//   Most fields are contiguous along K:  for I: for J: for K
//   Most fields are contiguous along I:  for K: for J: for I, or in a tile of columns for J: for K:
//   for I
class LoopOrder {
 public:
  LoopOrder(const Signature& signature, const Layout& layout, const Machine& machine);

  // Sorts `dimensions` from the outermost: horizontal, local, vertical, and last the one with the
  // most votes. If that one is horizontal, the order is Fortran's instead: local, vertical, and
  // then the horizontal dimensions in reverse. A tile has few rows and all levels, so a machine
  // that runs column groups keeps the rows outermost, and then has a long loop to prefetch along.
  std::vector<DimensionId> operator()(ir::DimensionSet dimensions) const;

  // Whether a vertical dimension has won the vote.
  bool LevelsAreContiguous() const;

 private:
  const Signature& signature_;
  const bool has_tiles_;
  std::vector<int> votes_;
};

}  // namespace stencild::compiler

#endif  // STENCILD_COMPILER_LOWER_LOOP_ORDER_H_

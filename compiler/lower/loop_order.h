#ifndef STENCILD_COMPILER_LOWER_LOOP_ORDER_H_
#define STENCILD_COMPILER_LOWER_LOOP_ORDER_H_

#include <vector>

#include "base/values/layout.h"
#include "stencild/base/signature.h"
#include "stencild/ir/dimension_set.h"

namespace stencild::compiler {

// The order of loops, and of a temporary's dimensions in memory, that suits the arguments' layout.
// The fields vote, so one odd argument does not cost the others their schedule.
class LoopOrder {
 public:
  LoopOrder(const Signature& signature, const Layout& layout);

  // From the outermost: horizontal, local, vertical, and last the one most often contiguous. If
  // that is horizontal, the order is Fortran's: local, vertical, and the horizontals from the last.
  std::vector<DimensionId> operator()(ir::DimensionSet dimensions) const;

  // Whether a vertical dimension has won the vote.
  bool LevelsAreContiguous() const;

 private:
  const Signature& signature_;
  std::vector<int> votes_;
};

}  // namespace stencild::compiler

#endif  // STENCILD_COMPILER_LOWER_LOOP_ORDER_H_

// Finds out whether a kernel's own point is sure to lie in the period of a periodic dimension. It
// then needs no wrapping, and its loads stay pointwise.
//
//   out = t[I - 1] + t[I + 1], where t = f(a) is a temporary
//
// The kernel for `out` stays in the period. The kernel for `t` also runs one point before and after
// the period, and so wraps its loads of `a`.

#ifndef STENCILD_COMPILER_LOWER_PERIOD_CHECK_H_
#define STENCILD_COMPILER_LOWER_PERIOD_CHECK_H_

#include <vector>

#include "compiler/loops/loops.h"
#include "stencild/ir/dimension_set.h"

namespace stencild::compiler {

class PeriodCheck {
 public:
  // Regions may still be appended to `plan`.
  explicit PeriodCheck(const v1::Plan& plan) : plan_(plan) {}

  // Returns the dimensions along which `region` is sure to lie within the range of some field.
  ir::DimensionSet Within(RegionId region);

 private:
  ir::DimensionSet Find(const v1::Plan::Region& region) const;

  const v1::Plan& plan_;
  // The answers for the first regions.
  std::vector<ir::DimensionSet> known_;
};

}  // namespace stencild::compiler

#endif  // STENCILD_COMPILER_LOWER_PERIOD_CHECK_H_

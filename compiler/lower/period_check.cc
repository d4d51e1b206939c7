#include "compiler/lower/period_check.h"

namespace stencild::compiler {

ir::DimensionSet PeriodCheck::Within(RegionId region) {
  while (known_.size() <= region) known_.push_back(Find(plan_.regions(std::ssize(known_))));
  return known_[region];
}

ir::DimensionSet PeriodCheck::Find(const v1::Plan::Region& region) const {
  using Region = v1::Plan::Region;
  if (region.operands().empty()) return {};
  ir::DimensionSet within = known_[region.operands(0)];
  for (const RegionId operand : region.operands()) within = within & known_[operand];

  const DimensionId dimension = region.dimension();
  const auto is_bound_of_field = [&](FormulaId id, v1::Node::Kind side) {
    const v1::Plan::Formula& formula = plan_.formulas(id);
    return formula.kind() == side && !formula.has_region() && formula.dimension() == dimension;
  };
  switch (region.kind()) {
    case Region::WRAP:
    case Region::INSIDE:
    case Region::SET:
      if (is_bound_of_field(region.start(), v1::Node::START) &&
          is_bound_of_field(region.stop(), v1::Node::STOP)) {
        return within.With(dimension);
      }
      return region.kind() == Region::SET ? within.Without(dimension) : within;
    case Region::SHIFT:
    case Region::SCATTER:
      return within.Without(region.source_dimension());
    default:
      // The other recipes only drop points, or move them along dimensions that are not periodic.
      return within;
  }
}

}  // namespace stencild::compiler

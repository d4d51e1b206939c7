#include "client/explain/known_ranges.h"

#include <algorithm>
#include <cstdint>
#include <utility>

#include "base/values/arithmetic.h"

namespace stencild::explain {
namespace {

using Recipe = v1::Plan::Region;

int64_t ConstantOr(const v1::Plan::Formula& formula, int64_t unknown) {
  if (formula.kind() != v1::Node::CONSTANT) return unknown;
  return ToIndex(Scalar::FromBits(static_cast<ScalarType>(formula.type()), formula.bits()));
}

// Whether the recipe's stop is computed as its start plus one.
bool HasOneIndex(const Recipe& recipe, const v1::Plan& plan) {
  const v1::Plan::Formula& stop = plan.formulas(recipe.stop());
  return stop.kind() == v1::Node::APPLY && stop.op() == v1::OPERATOR_ADD &&
         stop.operands(0) == recipe.start() && ConstantOr(plan.formulas(stop.operands(1)), 0) == 1;
}

// Applies `recipe` to `ranges`, which cover its operands.
void Apply(const Recipe& recipe, const v1::Plan& plan, const Signature& signature, Ranges& ranges) {
  // Returns the recipe's range, with an unknown start taken to be `start`, and a stop `-start`.
  const auto range = [&](int64_t start) {
    return Interval::Clamped(ConstantOr(plan.formulas(recipe.start()), start),
                             ConstantOr(plan.formulas(recipe.stop()), -start));
  };
  const DimensionId d = recipe.dimension();
  switch (recipe.kind()) {
    case Recipe::INSIDE:
      // Where a single index is computed, any one can stand for it.
      if (HasOneIndex(recipe, plan))
        ranges[d] = Interval::At(std::max<int64_t>(ranges[d].start, 0));
      ranges[d] = Intersection(ranges[d], range(-kUnbounded));
      return;
    case Recipe::OUTSIDE:
      ranges[d] = HullWithout(ranges[d], range(kUnbounded));
      return;
    case Recipe::SET:
      ranges[d] = HasOneIndex(recipe, plan) ? Interval::At(0) : range(-kUnbounded);
      return;
    case Recipe::SHIFT:
      ranges[recipe.source_dimension()] = ranges[d].Shifted(recipe.offset());
      return;
    case Recipe::SCATTER:
      ranges[recipe.source_dimension()] = Interval();
      return;
    case Recipe::WRAP:
      // A part of the period keeps its length, but its position is unknown.
      if (ranges[d].start <= -kUnbounded / 2 || ranges[d].stop >= kUnbounded / 2) {
        ranges[d] = Interval();
      }
      return;
    case Recipe::GATHER:
      ranges[signature.parameters[recipe.table()].target] = Interval();
      return;
    default:
      return;
  }
}

bool IsEmpty(const Ranges& ranges) { return std::ranges::any_of(ranges, &Interval::empty); }

}  // namespace

Interval HullWithout(Interval whole, Interval hole) {
  if (hole.empty()) return whole;
  return Hull(Intersection(whole, {.stop = hole.start}), Intersection(whole, {.start = hole.stop}));
}

void Widen(Ranges& hull, const Ranges& more) {
  if (hull.empty() || IsEmpty(hull)) {
    hull = more;
  } else if (!IsEmpty(more)) {
    std::ranges::transform(hull, more, hull.begin(), Hull);
  }
}

std::vector<Ranges> KnownRanges(const v1::Plan& plan, const Signature& signature) {
  std::vector<Ranges> all;
  for (const Recipe& recipe : plan.regions()) {
    Ranges ranges(signature.dimensions.size(),
                  recipe.kind() == Recipe::EVERYWHERE ? Interval() : Interval{0, 0});
    for (const int operand : recipe.operands()) Widen(ranges, all[operand]);
    if (!IsEmpty(ranges)) Apply(recipe, plan, signature, ranges);
    all.push_back(std::move(ranges));
  }
  return all;
}

}  // namespace stencild::explain

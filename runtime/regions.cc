#include "runtime/regions.h"

#include <algorithm>
#include <array>
#include <map>
#include <utility>

#include "base/abi/plan.h"
#include "base/values/arithmetic.h"
#include "base/values/period.h"

namespace stencild::runtime {
namespace {

using Recipe = v1::Plan::Region;

// Beyond this many certain boxes, only those that reach farthest are kept. Dropping one can let a
// bad read through to the kernels, which clamp it, but never refuses a good call.
constexpr size_t kMostCertainBoxes = 16;

bool Contains(const Box& outer, const Box& inner) {
  return std::ranges::equal(outer, inner, [](Interval a, Interval b) { return a.Contains(b); });
}

void Widen(std::optional<Box>& hull, const Box& box) {
  if (!hull) hull = box;
  std::ranges::transform(*hull, box, hull->begin(), Hull);
}

void KeepOutermost(std::vector<Region::Certain>& certain) {
  std::vector<bool> keep(certain.size());
  for (size_t d = 0; d < certain[0].box.size(); ++d) {
    const auto start = [&](const Region::Certain& x) { return x.box[d].start; };
    const auto stop = [&](const Region::Certain& x) { return x.box[d].stop; };
    keep[std::ranges::min_element(certain, {}, start) - certain.begin()] = true;
    keep[std::ranges::max_element(certain, {}, stop) - certain.begin()] = true;
  }
  std::vector<Region::Certain> kept;
  for (size_t i = 0; i < certain.size(); ++i) {
    if (keep[i]) kept.push_back(std::move(certain[i]));
  }
  certain = std::move(kept);
}

void AddCertain(Region& region, Region::Certain part) {
  const auto covers = [&](const Region::Certain& other) { return Contains(other.box, part.box); };
  if (std::ranges::any_of(region.certain, covers)) return;
  if (region.certain.size() >= kMostCertainBoxes) KeepOutermost(region.certain);
  region.certain.push_back(std::move(part));
}

void AddPart(std::vector<Box>& parts, const Box& box) {
  if (std::ranges::any_of(parts, [&](const Box& other) { return Contains(other, box); })) return;
  std::erase_if(parts, [&](const Box& other) { return Contains(box, other); });
  parts.push_back(box);
}

class Evaluator {
 public:
  Evaluator(const Signature& signature, absl::Span<const Argument> arguments,
            absl::Span<const Argument> on_host, absl::Span<const Scalar> formulas,
            TableRanges& tables)
      : signature_(signature),
        arguments_(arguments),
        on_host_(on_host),
        formulas_(formulas),
        tables_(tables) {}

  std::vector<Region> Run(const v1::Plan& plan) && {
    regions_.reserve(plan.regions_size());
    for (const Recipe& recipe : plan.regions()) regions_.push_back(Evaluate(recipe));
    return std::move(regions_);
  }

 private:
  Region Evaluate(const Recipe& recipe) {
    Region region;
    if (recipe.kind() == Recipe::EVERYWHERE) {
      region.hull = Box(signature_.dimensions.size());
      region.certain = {{*region.hull}};
    }
    // A scan runs on its whole hull, and each part of a gather would need its own reading of the
    // table, so these recipes keep no parts.
    const auto keeps_parts = [&] {
      return recipe.kind() != Recipe::EVERYWHERE && recipe.kind() != Recipe::SWEEP &&
             recipe.kind() != Recipe::HULL && recipe.kind() != Recipe::GATHER &&
             region.parts.size() <= kMostPartsOfARegion;
    };
    for (const int operand : recipe.operands()) {
      const Region& from = regions_[operand];
      if (!from.hull) continue;
      Move(recipe, *from.hull, nullptr, [&](const Box& box) { Widen(region.hull, box); });
      for (const Box& part : from.parts) {
        if (keeps_parts())
          Move(recipe, part, nullptr, [&](const Box& box) { AddPart(region.parts, box); });
      }
      for (const auto& [certain, node] : from.certain) {
        const int blamed = recipe.has_node() ? recipe.node() : node;
        Move(recipe, certain, &*from.hull,
             [&](const Box& box) { AddCertain(region, {box, blamed}); });
      }
    }
    if (region.hull && !keeps_parts()) region.parts = {*region.hull};
    return region;
  }

  // Calls `emit` with each box that `recipe` makes of `box`. If `box` is certain, `enclosing` is
  // the hull of its region, and every emitted box is certain too. Otherwise `enclosing` is null.
  template <typename Emit>
  void Move(const Recipe& recipe, const Box& box, const Box* enclosing, const Emit& emit) {
    const bool is_certain = enclosing != nullptr;
    const DimensionId d = recipe.dimension();
    const auto emit_with = [&](DimensionId dimension, Interval interval) {
      if (interval.empty()) return;
      Box moved = box;
      moved[dimension] = interval;
      emit(moved);
    };
    const auto range = [&] {
      return Interval::Clamped(ToIndex(formulas_[recipe.start()]),
                               ToIndex(formulas_[recipe.stop()]));
    };
    switch (recipe.kind()) {
      case Recipe::INSIDE:
        return emit_with(d, Intersection(box[d], range()));
      case Recipe::OUTSIDE:
        if (range().empty()) return emit(box);
        emit_with(d, Intersection(box[d], {.stop = range().start}));
        return emit_with(d, Intersection(box[d], {.start = range().stop}));
      case Recipe::SET:
        return emit_with(d, range());
      case Recipe::WRAP:
        for (const Interval part : Wrap(box[d], range())) emit_with(d, part);
        return;
      case Recipe::SHIFT:
        return emit_with(recipe.source_dimension(), box[d].Shifted(recipe.offset()));
      case Recipe::SCATTER:
        if (!is_certain) emit_with(recipe.source_dimension(), Interval());
        return;
      case Recipe::GATHER: {
        const DimensionId target = signature_.parameters[recipe.table()].target;
        const Interval neighbours = Neighbours(recipe, box);
        if (!is_certain || neighbours.empty()) return emit_with(target, neighbours);
        // Only the lowest and the highest neighbour are certain. The table may name none of the
        // points between them.
        emit_with(target, Interval::At(neighbours.start));
        return emit_with(target, Interval::At(neighbours.stop - 1));
      }
      case Recipe::SWEEP:
        if (!is_certain) return emit(box);
        return emit_with(d, recipe.backward() ? Interval{box[d].start, (*enclosing)[d].stop}
                                              : Interval{(*enclosing)[d].start, box[d].stop});
      case Recipe::WHEN:
        if (formulas_[recipe.condition()].get<bool>()) emit(box);
        return;
      case Recipe::UNCERTAIN:
      case Recipe::HULL:
        if (!is_certain) emit(box);
        return;
      default:
        return emit(box);
    }
  }

  Interval Neighbours(const Recipe& recipe, const Box& box) {
    const Parameter& parameter = signature_.parameters[recipe.table()];
    const auto& table = std::get<Array>(arguments_[recipe.table()]);
    const Interval rows = Intersection(box[parameter.rows()], table.axes[0].interval());
    const Interval slots =
        Intersection(recipe.has_slot() ? Interval::At(recipe.slot()) : box[parameter.slots()],
                     table.axes[1].interval());
    const auto [entry, is_new] =
        neighbours_.try_emplace({recipe.table(), rows.start, rows.stop, slots.start, slots.stop});
    if (is_new) {
      const Array& readable = std::get<Array>(on_host_[recipe.table()]);
      entry->second = tables_.Find(readable, table.data, rows, slots, parameter.skip_value);
    }
    return entry->second;
  }

  const Signature& signature_;
  absl::Span<const Argument> arguments_;
  absl::Span<const Argument> on_host_;
  absl::Span<const Scalar> formulas_;
  TableRanges& tables_;
  std::vector<Region> regions_;
  // Caches the results of Neighbours(), by table, rows and slots.
  std::map<std::array<int64_t, 5>, Interval> neighbours_;
};

// Appends boxes that cover `box` without `hole` to `rest`. Only `dimensions` are compared.
void Subtract(Box box, const Box& hole, absl::Span<const int> dimensions, std::vector<Box>& rest) {
  const auto is_apart = [&](int d) { return Intersection(box[d], hole[d]).empty(); };
  if (std::ranges::any_of(dimensions, is_apart)) return rest.push_back(std::move(box));
  for (const int d : dimensions) {
    for (const Interval side :
         {Interval{box[d].start, hole[d].start}, {hole[d].stop, box[d].stop}}) {
      if (!side.empty()) rest.emplace_back(box)[d] = side;
    }
    box[d] = Intersection(box[d], hole[d]);
  }
}

// Returns boxes that cover the same points along `dimensions`, and each of them once.
std::vector<Box> MakeDisjoint(const std::vector<Box>& boxes, absl::Span<const int> dimensions) {
  std::vector<Box> disjoint;
  for (const Box& box : boxes) {
    for (Box& earlier : std::exchange(disjoint, {box})) {
      Subtract(std::move(earlier), box, dimensions, disjoint);
    }
  }
  return disjoint;
}

}  // namespace

std::vector<Box> BoxesToVisit(const v1::Plan::Kernel& kernel, absl::Span<const Region> regions) {
  const Region& region = regions[kernel.region()];
  if (!region.hull) return {};
  const auto points = [&](const Box& box) {
    double count = 1;
    for (const DimensionId d : kernel.loops()) count *= static_cast<double>(box[d].size());
    return count;
  };
  std::vector<Box> parts =
      kernel.guards_stores() ? MakeDisjoint(region.parts, kernel.loops()) : region.parts;
  double in_parts = 0;
  for (const Box& part : parts) in_parts += points(part);
  // Each box runs the whole sweep, so boxes at different levels would repeat a scan.
  const bool is_scan = kernel.has_sweep() && kernel.sweep_block() == 0;
  if ((!is_scan || kernel.guards_stores()) && 2 * in_parts < points(*region.hull)) return parts;
  return {*region.hull};
}

std::vector<Region> EvaluateRegions(const v1::Plan& plan, const Signature& signature,
                                    absl::Span<const Argument> arguments,
                                    absl::Span<const Argument> on_host,
                                    absl::Span<const Scalar> formulas, TableRanges& tables) {
  return Evaluator(signature, arguments, on_host, formulas, tables).Run(plan);
}

}  // namespace stencild::runtime

#include "compiler/lower/loop_order.h"

#include <algorithm>
#include <tuple>

namespace stencild::compiler {

LoopOrder::LoopOrder(const Signature& signature, const Layout& layout, const Machine& machine)
    : signature_(signature),
      has_tiles_(machine.runs_column_groups),
      votes_(signature.dimensions.size()) {
  const auto is_spatial = [&](DimensionId id) {
    return signature.dimensions[id].kind != DimensionKind::kLocal;
  };
  for (ParameterId id = 0; id < layout.size(); ++id) {
    // A field with one dimension is contiguous along it under any layout, so it has no vote.
    const bool has_choice =
        std::ranges::count_if(signature.parameters[id].dimensions, is_spatial) > 1;
    if (layout[id] != kNone && has_choice) ++votes_[layout[id]];
  }
}

std::vector<DimensionId> LoopOrder::operator()(ir::DimensionSet dimensions) const {
  std::vector<DimensionId> order = dimensions.ids();
  if (order.empty()) return order;
  const auto kind = [&](DimensionId id) { return signature_.dimensions[id].kind; };
  std::ranges::stable_sort(order, {}, [&](DimensionId id) {
    return std::tuple(kind(id) == DimensionKind::kVertical, kind(id) == DimensionKind::kLocal);
  });
  const auto innermost = std::ranges::max_element(order, {}, [&](DimensionId id) {
    return std::tuple(votes_[id], kind(id) != DimensionKind::kLocal,
                      kind(id) == DimensionKind::kVertical, id);
  });
  std::rotate(innermost, innermost + 1, order.end());
  if (kind(order.back()) == DimensionKind::kHorizontal && votes_[order.back()] > 0) {
    const auto others =
        std::ranges::find_if(order, [&](int id) { return kind(id) != DimensionKind::kHorizontal; });
    const auto horizontals = std::min(others, order.end() - 1);
    std::reverse(order.begin(), horizontals);
    if (!has_tiles_) std::rotate(order.begin(), horizontals, order.end() - 1);
  }
  return order;
}

bool LoopOrder::LevelsAreContiguous() const {
  const ir::DimensionSet all = ir::DimensionsOfKind(signature_, DimensionKind::kHorizontal) |
                               ir::DimensionsOfKind(signature_, DimensionKind::kVertical);
  return !all.empty() &&
         signature_.dimensions[(*this)(all).back()].kind == DimensionKind::kVertical;
}

}  // namespace stencild::compiler

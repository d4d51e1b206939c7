#include "runtime/launch_cache.h"

#include <set>

namespace stencild::runtime {

LaunchKeys::LaunchKeys(const v1::Plan& plan, const Signature& signature)
    : signature_(signature), checks_reads_(plan.fault_fields() != 0) {
  using Recipe = v1::Plan::Region;
  std::set<int> formulas;
  for (const Recipe& recipe : plan.regions()) {
    const Recipe::Kind kind = recipe.kind();
    if (kind == Recipe::WHEN) formulas.insert(recipe.condition());
    if (kind == Recipe::INSIDE || kind == Recipe::OUTSIDE || kind == Recipe::SET) {
      formulas.insert({recipe.start(), recipe.stop()});
    }
  }
  region_formulas_.assign(formulas.begin(), formulas.end());
}

std::optional<LaunchKeys::Key> LaunchKeys::operator()(absl::Span<const Argument> arguments,
                                                      absl::Span<const Scalar> formulas) const {
  if (checks_reads_) return std::nullopt;
  Key key;
  key.reserve(region_formulas_.size() + 8 * arguments.size());
  for (const int formula : region_formulas_) key.push_back(formulas[formula].bits());
  for (ParameterId id = 0; id < arguments.size(); ++id) {
    const auto* array = std::get_if<Array>(&arguments[id]);
    if (array == nullptr) continue;
    if (signature_.parameters[id].kind == ParameterKind::kTable) {
      if (array->contents_id == 0) return std::nullopt;
      key.push_back(array->contents_id);
    }
    key.push_back(reinterpret_cast<intptr_t>(array->data));
    for (const Axis& axis : array->axes)
      key.insert(key.end(), {axis.start, axis.size, axis.stride});
  }
  return key;
}

}  // namespace stencild::runtime

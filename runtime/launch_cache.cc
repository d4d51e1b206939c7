#include "runtime/launch_cache.h"

#include <algorithm>
#include <set>

#include "base/status.h"

namespace stencild::runtime {
namespace {

// A model calls a program with a few sets of buffers in turn, as its time levels swap.
constexpr size_t kCapacity = 32;

}  // namespace

LaunchCache::LaunchCache(const v1::Plan& plan, const Signature& signature) : signature_(signature) {
  using Recipe = v1::Plan::Region;
  std::set<int> formulas;
  for (const Recipe& recipe : plan.regions()) {
    const Recipe::Kind kind = recipe.kind();
    if (kind == Recipe::WHEN) formulas.insert(recipe.condition());
    if (kind == Recipe::INSIDE || kind == Recipe::OUTSIDE || kind == Recipe::SET ||
        kind == Recipe::WRAP) {
      formulas.insert({recipe.start(), recipe.stop()});
    }
  }
  region_formulas_.assign(formulas.begin(), formulas.end());
}

absl::StatusOr<std::shared_ptr<const Launch>> LaunchCache::FindOr(
    absl::Span<const Argument> arguments, absl::Span<const Scalar> formulas,
    absl::FunctionRef<absl::StatusOr<Launch>()> prepare) {
  std::optional<Key> key = KeyOf(arguments, formulas);
  if (key) {
    const ForkSafeLock lock(mutex_);
    const auto found = std::ranges::find(entries_, *key, &Entry::first);
    if (found != entries_.end()) {
      entries_.splice(entries_.begin(), entries_, found);
      return found->second;
    }
  }
  ASSIGN_OR_RETURN(Launch prepared, prepare());
  auto launch = std::make_shared<const Launch>(std::move(prepared));
  if (key) {
    const ForkSafeLock lock(mutex_);
    entries_.emplace_front(*std::move(key), launch);
    if (entries_.size() > kCapacity) entries_.pop_back();
  }
  return launch;
}

// Returns nothing if a table has no `contents_id`, because its entries may then have changed.
std::optional<LaunchCache::Key> LaunchCache::KeyOf(absl::Span<const Argument> arguments,
                                                   absl::Span<const Scalar> formulas) const {
  Key key;
  key.reserve(region_formulas_.size() + 8 * arguments.size());
  for (const int formula : region_formulas_) key.push_back(formulas[formula].bits());
  for (ParameterId id = 0; id < arguments.size(); ++id) {
    const auto* array = std::get_if<Array>(&arguments[id]);
    if (array == nullptr) continue;
    // In checking mode, the fault fields follow the signature's parameters.
    if (signature_.HasParameter(id) && signature_.parameters[id].kind == ParameterKind::kTable) {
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

#include "client/cli/files/dimension_aliases.h"

#include <algorithm>

#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "base/status.h"
#include "client/cli/files/argument_flags.h"

namespace stencild::cli {

// Pairs off the dimensions of one parameter with the axes of one variable.
class DimensionAliases::Matcher {
 public:
  Matcher(const DimensionAliases& names, const Parameter& parameter,
          const std::vector<FileAxis>& axes)
      : names_(names), parameter_(parameter), axes_(axes), match_(axes.size(), kNone) {}

  absl::StatusOr<AxisMatch> Match(int usual_rows) && {
    Pair([&](DimensionId id, int axis) { return IsAlias(id, axis); });
    Pair([&](DimensionId id, int axis) { return declared(id).name == axes_[axis].name; });
    Pair([&](DimensionId id, int axis) { return IsNamedLike(id, axis); });
    Pair([&](DimensionId id, int axis) { return HasTheSlotsOf(id, axis); });
    if (parameter_.kind == ParameterKind::kTable) PairTable(usual_rows);
    RETURN_IF_ERROR(CheckDimensions());
    RETURN_IF_ERROR(CheckAxes());
    return std::move(match_);
  }

 private:
  const Dimension& declared(DimensionId id) const { return names_.signature().dimensions[id]; }
  bool IsPaired(DimensionId id) const { return std::ranges::count(match_, id) > 0; }

  bool IsAlias(DimensionId id, int axis) const {
    return std::ranges::count(names_.aliases_, std::pair(id, axes_[axis].name)) > 0;
  }
  bool IsNamedLike(DimensionId id, int axis) const {
    return absl::EqualsIgnoreCase(declared(id).name, axes_[axis].name);
  }
  // Returns whether the axis is known to be time, or a horizontal or vertical dimension. Such an
  // axis must never be guessed to hold a table's slots.
  bool IsKnownNotLocal(int axis) const {
    for (DimensionId id = 0; names_.signature().HasDimension(id); ++id) {
      const bool is_local = declared(id).kind == DimensionKind::kLocal;
      if (!is_local && (IsAlias(id, axis) || IsNamedLike(id, axis))) return true;
    }
    return absl::EqualsIgnoreCase(axes_[axis].name, "time");
  }
  bool HasTheSlotsOf(DimensionId id, int axis) const {
    return declared(id).size > 0 && declared(id).size == axes_[axis].size && !IsKnownNotLocal(axis);
  }

  // Pairs each unpaired dimension and axis for which `fits` is true, unless either of the two has
  // another candidate.
  template <typename Fits>
  void Pair(const Fits& fits) {
    std::vector<std::pair<DimensionId, int>> choices;
    for (const DimensionId id : parameter_.dimensions) {
      for (int axis = 0; axis < axes_.size(); ++axis) {
        if (!IsPaired(id) && match_[axis] == kNone && fits(id, axis))
          choices.emplace_back(id, axis);
      }
    }
    for (const auto& choice : choices) {
      const auto competes = [&](const auto& other) {
        return other.first == choice.first || other.second == choice.second;
      };
      if (std::ranges::count_if(choices, competes) == 1) match_[choice.second] = choice.first;
    }
  }

  void PairTable(int usual_rows) {
    const auto is_free = [&](int axis) {
      return axis + 2 >= axes_.size() && !IsKnownNotLocal(axis);
    };
    if (IsPaired(parameter_.rows()) || usual_rows != kNone) {
      // An axis is taken for the slots even if its size is wrong, because the error about its size
      // is more helpful than one about an unknown axis.
      const bool knows_rows = IsPaired(parameter_.rows());
      Pair([&](DimensionId id, int axis) {
        return id == parameter_.slots() && is_free(axis) && (knows_rows || axis != usual_rows);
      });
    }
    if (IsPaired(parameter_.slots())) Pair([&](DimensionId, int axis) { return is_free(axis); });
  }

  absl::Status CheckDimensions() const {
    for (const DimensionId id : parameter_.dimensions) {
      if (IsPaired(id)) continue;
      std::vector<std::string> candidates;
      for (int axis = 0; axis < axes_.size(); ++axis) {
        if (match_[axis] == kNone && axes_[axis].size != 1) candidates.push_back(axes_[axis].name);
      }
      const std::string& name = declared(id).name;
      return Invalid("cannot tell which of its dimensions ", Describe(axes_), " is ", name, " of '",
                     parameter_.name, "'\n  if one is, add --dim ", name, "=",
                     candidates.size() == 1 ? candidates[0] : "NAME");
    }
    return absl::OkStatus();
  }

  absl::Status CheckAxes() const {
    for (int axis = 0; axis < axes_.size(); ++axis) {
      const auto& [name, size] = axes_[axis];
      if (match_[axis] == kNone && size != 1) {
        return Invalid("it has ", size, " entries along '", name, "', but '", parameter_.name,
                       "' has only the dimensions [",
                       DimensionNames(names_.signature(), parameter_.dimensions), "]",
                       size == 0 ? "" : "\n  read one of them, as with --select " + name + "=0");
      }
      if (parameter_.kind == ParameterKind::kTable && match_[axis] == parameter_.slots() &&
          size != declared(match_[axis]).size) {
        return Invalid("it has ", size, " neighbours along '", name, "', but ",
                       declared(match_[axis]).name, " has ", declared(match_[axis]).size, " slots");
      }
    }
    return absl::OkStatus();
  }

  const DimensionAliases& names_;
  const Parameter& parameter_;
  const std::vector<FileAxis>& axes_;
  AxisMatch match_;
};

void DimensionAliases::Add(DimensionId dimension, std::string name) {
  aliases_.emplace_back(dimension, std::move(name));
}

void DimensionAliases::Learn(const std::vector<FileAxis>& axes, const AxisMatch& match) {
  for (size_t axis = 0; axis < axes.size(); ++axis) {
    const DimensionId id = match[axis];
    if (id != kNone && signature().dimensions[id].kind != DimensionKind::kLocal) {
      Add(id, axes[axis].name);
    }
  }
}

const std::string& DimensionAliases::NameInFiles(DimensionId dimension) const {
  for (const auto& [id, name] : aliases_) {
    if (id == dimension) return name;
  }
  return signature().dimensions[dimension].name;
}

const std::string& DimensionAliases::NameInFiles(DimensionId dimension,
                                                 const std::string& preferred) const {
  const auto alias = std::ranges::find(aliases_, std::pair(dimension, preferred));
  const bool is_own = absl::EqualsIgnoreCase(preferred, signature().dimensions[dimension].name);
  return alias != aliases_.end() && !is_own ? alias->second : NameInFiles(dimension);
}

absl::StatusOr<AxisMatch> DimensionAliases::Match(const Parameter& parameter,
                                                  const std::vector<FileAxis>& axes,
                                                  int usual_rows) const {
  return Matcher(*this, parameter, axes).Match(usual_rows);
}

absl::StatusOr<AxisMatch> DimensionAliases::MatchInOrder(const std::vector<DimensionId>& dimensions,
                                                         const std::vector<FileAxis>& axes) const {
  AxisMatch match;
  while (match.size() + dimensions.size() < axes.size() && axes[match.size()].size == 1) {
    match.push_back(kNone);
  }
  match.insert(match.end(), dimensions.begin(), dimensions.end());
  if (match.size() == axes.size()) return match;
  return Invalid("it has the dimensions ", Describe(axes), ", but --axes gives ",
                 DimensionNames(signature(), dimensions));
}

std::string Describe(const std::vector<FileAxis>& axes) {
  const auto append = [](std::string* out, const FileAxis& axis) {
    absl::StrAppend(out, axis.name, ": ", axis.size);
  };
  return absl::StrCat("(", absl::StrJoin(axes, ", ", append), ")");
}

}  // namespace stencild::cli

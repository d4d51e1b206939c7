#include "base/tuning.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "base/status.h"
#include "stencild/base/signature.h"

namespace stencild {

absl::StatusOr<Tuning> ParseTuning(absl::string_view text, Hardware hardware) {
  Tuning tuning;
  if (text.empty() || text == kDefaultTuning) return tuning;
  if (text.size() > kMaxNameBytes) return Invalid("a tuning has at most ", kMaxNameBytes, " bytes");
  const auto is_offered = [&](const Knob& knob) {
    return hardware == Hardware::kAny || knob.Suits(hardware);
  };
  for (const absl::string_view setting : absl::StrSplit(text, ',')) {
    const std::pair<absl::string_view, absl::string_view> parts =
        absl::StrSplit(setting, absl::MaxSplits('=', 1));
    const Knob* knob = std::ranges::find(kKnobs, parts.first, &Knob::name);
    if (knob == std::end(kKnobs) || !is_offered(*knob)) {
      std::vector<absl::string_view> names;
      for (const Knob& each : kKnobs) {
        if (is_offered(each)) names.push_back(each.name);
      }
      return Invalid("the tuning has no knob '", parts.first, "'; choose from ",
                     absl::StrJoin(names, ", "));
    }
    int& value = tuning.*knob->member;
    if (!absl::SimpleAtoi(parts.second, &value) ||
        (value != 0 && std::ranges::count(knob->values, value) == 0)) {
      return Invalid("the tuning's knob '", knob->name, "' cannot be '", parts.second,
                     "'; choose from 0, ", absl::StrJoin(knob->values, ", "));
    }
  }
  return tuning;
}

std::string ToString(const Tuning& tuning) {
  std::vector<std::string> settings;
  for (const Knob& knob : kKnobs) {
    if (tuning.*knob.member != 0)
      settings.push_back(absl::StrCat(knob.name, "=", tuning.*knob.member));
  }
  return settings.empty() ? std::string(kDefaultTuning) : absl::StrJoin(settings, ",");
}

int ScaledBy(int value, int exponent) {
  return std::max(exponent < 0 ? value >> -exponent : value << exponent, 1);
}

}  // namespace stencild

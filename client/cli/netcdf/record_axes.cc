#include "client/cli/netcdf/record_axes.h"

#include <algorithm>
#include <array>
#include <optional>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "base/values/arithmetic.h"
#include "client/cli/netcdf/dataset.h"
#include "client/cli/netcdf/elements.h"

namespace stencild::cli::netcdf {
namespace {

constexpr auto kSecondsPerUnit = std::to_array<std::pair<absl::string_view, double>>({
    {"nanosecond", 1e-9},
    {"microsecond", 1e-6},
    {"millisecond", 1e-3},
    {"s", 1},
    {"sec", 1},
    {"second", 1},
    {"min", 60},
    {"minute", 60},
    {"h", 3600},
    {"hr", 3600},
    {"hour", 3600},
    {"d", 86'400},
    {"day", 86'400},
});

// Returns the length of the unit of a single date, whose units are like "hours since 2020-01-01".
std::optional<double> SecondsPerUnit(const Coordinate& date) {
  const std::vector<std::string> words = WordsOf(date.attributes, "units");
  if (date.elements.count != 1 || words.size() < 3 || words[1] != "since") return std::nullopt;
  const std::string unit = absl::AsciiStrToLower(words[0]);
  for (const auto& [name, seconds] : kSecondsPerUnit) {
    if (name == unit || name == absl::StripSuffix(unit, "s")) return seconds;
  }
  return std::nullopt;
}

// Returns the first of the elements, if they are numbers.
std::optional<double> NumberIn(const Elements& elements) {
  const std::optional<ScalarType> type = FromNetcdf(elements.type, /*is_unsigned=*/false);
  if (!type || elements.count == 0) return std::nullopt;
  return ToDouble(Scalar::Load(*type, elements.bytes.data()));
}

std::optional<double> UnpackedValue(const Coordinate& coordinate) {
  const auto attribute = [&](absl::string_view name, double usual) {
    const auto found =
        std::ranges::find(coordinate.attributes, name, &Attributes::value_type::first);
    return found == coordinate.attributes.end() ? usual : NumberIn(found->second).value_or(usual);
  };
  const std::optional<double> stored = NumberIn(coordinate.elements);
  if (!stored) return std::nullopt;
  return *stored * attribute("scale_factor", 1) + attribute("add_offset", 0);
}

// If an input has a date, the times continue from it, in its units and its calendar. A field that
// the program only reads, such as the terrain, may have any date, so it does not count.
RecordAxis TimesOf(const OutputSet& set) {
  for (const Metadata& field : set.inputs->fields) {
    if (!set.clock.state.contains(field.parameter)) continue;
    for (const auto& date : field.coordinates) {
      const std::optional<double> unit = SecondsPerUnit(*date);
      const std::optional<double> start = UnpackedValue(*date);
      const std::string role = TextOf(date->attributes, "standard_name");
      if (!unit || !start || (!role.empty() && role != "time")) continue;
      RecordAxis axis = {.attributes = {{"standard_name", TextElements("time")}}};
      for (const char* name : {"units", "calendar"}) {
        const std::string text = TextOf(date->attributes, name);
        if (!text.empty()) axis.attributes.emplace_back(name, TextElements(text));
      }
      for (const double time : set.clock.snapshots) {
        axis.values.push_back(*start + (time - set.clock.start) / *unit);
      }
      return axis;
    }
  }
  return {set.clock.snapshots, {{"long_name", TextElements("time")}, {"units", TextElements("s")}}};
}

}  // namespace

std::map<std::string, RecordAxis> RecordAxesOf(const OutputSet& set) {
  std::map<std::string, RecordAxis> axes;
  for (const Output& output : set.outputs) {
    if (output.interval == 0) continue;
    const Axis& records = output.values.axes.front();
    const auto [entry, is_new] = axes.try_emplace(std::string(records.name));
    if (!is_new) continue;
    RecordAxis& axis = entry->second;
    if (records.name == kTimeAxis) {
      axis = TimesOf(set);
    } else {
      for (int64_t record = 1; record <= records.size; ++record) {
        axis.values.push_back(static_cast<double>(record * output.interval));
      }
      axis.attributes = {{"long_name", TextElements("time step")}};
    }
    if (records.name != kStepAxis) axis.attributes.emplace_back("axis", TextElements("T"));
  }
  return axes;
}

bool IsTime(const Coordinate& coordinate) {
  return absl::EqualsIgnoreCase(coordinate.name, kTimeAxis) || coordinate.name == kStepAxis ||
         TextOf(coordinate.attributes, "axis") == "T" ||
         absl::StrContains(TextOf(coordinate.attributes, "units"), " since ");
}

}  // namespace stencild::cli::netcdf

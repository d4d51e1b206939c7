#include "client/profile/report.h"

#include <unistd.h>

#include <algorithm>
#include <functional>
#include <optional>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "base/text.h"
#include "nlohmann/json.hpp"

namespace stencild::profile {
namespace {

using Json = nlohmann::ordered_json;

double Seconds(Clock::duration time) { return std::chrono::duration<double>(time).count(); }

std::vector<const ProgramRow*> LongestFirst(const Profile& profile) {
  std::vector<const ProgramRow*> rows;
  for (const ProgramRow& row : profile.programs) rows.push_back(&row);
  std::ranges::stable_sort(rows, std::greater(), [](const auto* row) { return row->totals.time; });
  return rows;
}

std::optional<double> ShareOfBandwidth(const Totals& totals, double bandwidth) {
  if (bandwidth == 0 || totals.time.count() == 0) return std::nullopt;
  return static_cast<double>(totals.bytes) / Seconds(totals.time) / bandwidth;
}

std::string Line(const Totals& totals, double bandwidth, const std::string& subject) {
  const std::optional<double> share = ShareOfBandwidth(totals, bandwidth);
  return absl::StrFormat("%8d %11.3f %11.1f %10s  %s\n", totals.calls, 1e3 * Seconds(totals.time),
                         static_cast<double>(totals.bytes) / 1e6,
                         share ? absl::StrFormat("%.0f%%", 100 * *share) : "", Printable(subject));
}

Json Figures(const Totals& totals, double bandwidth) {
  const std::optional<double> share = ShareOfBandwidth(totals, bandwidth);
  return {{"calls", totals.calls},
          {"seconds", Seconds(totals.time)},
          {"bytes", totals.bytes},
          {"bandwidth_share", share ? Json(*share) : Json()}};
}

// Names and paths need not be UTF-8.
std::string Dump(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

}  // namespace

std::string ToTable(const Profile& profile) {
  std::string table = absl::StrFormat("%8s %11s %11s %10s  %s\n", "calls", "ms", "MB", "bandwidth",
                                      "program, or kernel and its source lines");
  for (const ProgramRow* row : LongestFirst(profile)) {
    table += Line(row->totals, row->bandwidth, row->name);
    for (size_t index = 0; index < row->kernels.size(); ++index) {
      const auto& [totals, lines] = row->kernels[index];
      if (totals.calls == 0) continue;
      table += Line(totals, row->bandwidth, absl::StrCat("  kernel ", index, "  ", lines));
    }
  }
  if (profile.events.size() == Profile::kMostEvents) {
    absl::StrAppend(&table, "The trace has only the first ", Profile::kMostEvents, " events.\n");
  }
  return table;
}

std::string ToJson(const Profile& profile) {
  Json programs = Json::array();
  for (const ProgramRow* row : LongestFirst(profile)) {
    Json program = {{"name", row->name}};
    program.update(Figures(row->totals, row->bandwidth));
    Json& kernels = program["kernels"] = Json::array();
    for (const auto& [totals, lines] : row->kernels) {
      kernels.push_back(Figures(totals, row->bandwidth));
      kernels.back()["lines"] = lines;
    }
    programs.push_back(std::move(program));
  }
  return Dump({{"programs", std::move(programs)}});
}

std::string ToTrace(const Profile& profile) {
  // The events are written one by one, since a tree of them all would take far more memory.
  std::string trace = R"({"traceEvents":[)";
  const char* separator = "\n";
  for (const Event& event : profile.events) {
    const ProgramRow& row = profile.programs[event.program];
    const bool is_call = event.kernel == kNone;
    Json json = {{"name", is_call ? row.name : absl::StrCat("kernel ", event.kernel)},
                 {"cat", is_call ? "program" : "kernel"},
                 {"ph", "X"},
                 {"pid", getpid()},
                 {"tid", event.thread},
                 {"ts", 1e6 * Seconds(event.start.time_since_epoch())},
                 {"dur", 1e6 * Seconds(event.time)},
                 {"args", {{"bytes", event.bytes}}}};
    if (!is_call) json["args"]["lines"] = row.kernels[event.kernel].lines;
    absl::StrAppend(&trace, std::exchange(separator, ",\n"), Dump(json));
  }
  return trace + "\n]}\n";
}

}  // namespace stencild::profile

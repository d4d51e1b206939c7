#include "client/cli/report.h"

#include <unistd.h>

#include <algorithm>
#include <cmath>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "base/os/file.h"
#include "base/status.h"
#include "base/text.h"
#include "base/values/arithmetic.h"

namespace stencild::cli {
namespace {

Json ToJson(Scalar value) {
  // JSON has no numbers for infinities and NaNs, so they become strings.
  if (!std::isfinite(ToDouble(value))) return value.ToString();
  return VisitType(value.type(), [&]<typename T>(T) { return Json(value.get<T>()); });
}

}  // namespace

std::string Dump(const Json& json) {
  // A file name may be invalid UTF-8, so invalid bytes are replaced and do not throw.
  return json.dump(2, ' ', /*ensure_ascii=*/false, Json::error_handler_t::replace) + "\n";
}

std::string ShowMembers(const Json& object) {
  std::string text;
  for (const auto& [name, value] : object.items()) {
    absl::StrAppend(&text, name, ": ",
                    value.is_string() ? Printable(value.get<std::string>()) : value.dump(), "\n");
  }
  return text;
}

absl::Status FailAfterPrinting(const std::string& findings, absl::Status failure) {
  RETURN_IF_ERROR(WriteAll(STDOUT_FILENO, findings));
  return failure;
}

std::string ShowTable(std::vector<std::vector<std::string>> rows) {
  if (rows.size() == 1) return "";
  std::vector<int> widths(rows.front().size());
  for (auto& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) {
      row[i] = Printable(row[i]);
      widths[i] = std::max(widths[i], static_cast<int>(row[i].size()));
    }
  }
  std::string text;
  for (const auto& row : rows) {
    for (size_t i = 0; i < row.size(); ++i)
      absl::StrAppendFormat(&text, "%-*s  ", widths[i], row[i]);
    absl::StripTrailingAsciiWhitespace(&text);
    text += '\n';
  }
  return text;
}

std::string ShowTime(absl::Time time) {
  return absl::FormatTime("%Y-%m-%dT%H:%M:%SZ", time, absl::UTCTimeZone());
}

std::string ShowSeries(const Series& series) {
  const std::vector<Scalar>& values = series.values;
  const std::string label = Printable(series.label);
  if (values.empty()) return absl::StrCat(label, ": no values\n");
  if (values.size() == 1) return absl::StrCat(label, ": ", values[0].ToString(), "\n");
  auto [least, greatest] = std::ranges::minmax_element(values, {}, ToDouble);
  const auto nan = std::ranges::find_if(values, [](Scalar x) { return std::isnan(ToDouble(x)); });
  if (nan != values.end()) least = greatest = nan;
  return absl::StrCat(label, ": ", values.size(), " values, first ", values.front().ToString(),
                      ", last ", values.back().ToString(), ", least ", least->ToString(),
                      ", greatest ", greatest->ToString(), "\n");
}

Json ToJson(const CompileReceipt& receipt) {
  return {{"key", receipt.key},
          {"digest", receipt.digest},
          {"cache", receipt.cache_hit ? "hit" : "miss"}};
}

Json ToJson(const Series& series, int64_t interval) {
  Json values = Json::array();
  for (const Scalar value : series.values) values.push_back(ToJson(value));
  return {{"interval", interval}, {"values", std::move(values)}};
}

Json ToJson(const NotFinite& value) { return {{"step", value.step}, {"name", value.name}}; }

Json ToJson(const Job& job) {
  Json json = {{"id", job.id},
               {"label", job.label},
               {"device", job.device_id},
               {"state", std::string(Name(job.state))},
               {"steps", job.steps},
               {"completed_steps", job.completed_steps},
               {"step_seconds", absl::ToDoubleSeconds(job.step_duration)},
               {"create_time", ShowTime(job.create_time)}};
  if (job.condition_met) json["condition_met"] = true;
  if (job.not_finite) json["not_finite"] = ToJson(*job.not_finite);
  if (job.start_time) json["start_time"] = ShowTime(*job.start_time);
  if (job.end_time) json["end_time"] = ShowTime(*job.end_time);
  if (!job.error.ok()) {
    json["error"] = {{"code", absl::StatusCodeToString(job.error.code())},
                     {"message", std::string(job.error.message())}};
  }
  return json;
}

void Warn(const std::string& message) {
  absl::FPrintF(stderr, "stencilctl: %s\n", PrintableLines(message));
}

}  // namespace stencild::cli

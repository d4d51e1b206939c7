#include "server/log.h"

#include <cstdlib>
#include <memory>

#include "absl/time/clock.h"
#include "base/text.h"
#include "nlohmann/json.hpp"
#include "spdlog/logger.h"
#include "spdlog/sinks/stdout_sinks.h"

namespace stencild::server {
namespace {

constexpr const char* kFormatVariable = "STENCILD_LOG_FORMAT";

bool WantsJson() {
  const char* format = std::getenv(kFormatVariable);
  return format != nullptr && absl::string_view(format) == "json";
}

spdlog::logger MakeLogger(bool is_json) {
  spdlog::logger logger("stencild", std::make_shared<spdlog::sinks::stderr_sink_mt>());
  if (is_json) logger.set_pattern("%v");
  return logger;
}

spdlog::level::level_enum LevelOf(Severity severity) {
  if (severity == Severity::kInfo) return spdlog::level::info;
  return severity == Severity::kWarning ? spdlog::level::warn : spdlog::level::err;
}

std::string ToJson(Severity severity, const Event& event, const std::string& sentence) {
  using Json = nlohmann::ordered_json;
  Json line = {{"time", absl::FormatTime("%Y-%m-%dT%H:%M:%E3SZ", absl::Now(), absl::UTCTimeZone())},
               {"level", spdlog::level::to_string_view(LevelOf(severity)).data()},
               {"event", event.name},
               {"message", sentence}};
  for (const auto& [name, value] : event.fields) {
    line[name] = std::visit([](const auto& held) { return Json(held); }, value);
  }
  return line.dump(-1, ' ', /*ensure_ascii=*/false, Json::error_handler_t::replace);
}

}  // namespace

void SetLogFormat(const std::string& format) { setenv(kFormatVariable, format.c_str(), 1); }

void WriteLog(Severity severity, const Event& event, const std::string& sentence) {
  static const bool is_json = WantsJson();
  static spdlog::logger logger = MakeLogger(is_json);
  logger.log(LevelOf(severity), is_json ? ToJson(severity, event, sentence) : Printable(sentence));
}

}  // namespace stencild::server

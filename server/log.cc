#include "server/log.h"

#include <memory>

#include "spdlog/logger.h"
#include "spdlog/sinks/stdout_sinks.h"

namespace stencild::server {

void WriteLog(Severity severity, absl::string_view line) {
  static spdlog::logger logger("stencild", std::make_shared<spdlog::sinks::stderr_sink_mt>());
  logger.log(severity == Severity::kInfo ? spdlog::level::info : spdlog::level::warn,
             spdlog::string_view_t(line.data(), line.size()));
}

}  // namespace stencild::server

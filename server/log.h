// The daemon's log, on standard error. Thread-safe.

#ifndef STENCILD_SERVER_LOG_H_
#define STENCILD_SERVER_LOG_H_

#include <cstdint>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"

namespace stencild::server {

enum class Severity { kInfo, kWarning, kError };

// The machine-readable part of a log line. Only the JSON format includes it.
struct Event {
  const char* name;
  std::vector<std::pair<const char*, std::variant<int64_t, std::string>>> fields;
};

// Sets the format, "text" or "json", for this process and the workers that it starts. Requires:
// nothing has been logged, and there are no other threads yet.
void SetLogFormat(const std::string& format);

void WriteLog(Severity severity, const Event& event, const std::string& sentence);

template <typename... Parts>
void Log(Severity severity, const Event& event, const Parts&... parts) {
  WriteLog(severity, event, absl::StrCat(parts...));
}

}  // namespace stencild::server

#endif  // STENCILD_SERVER_LOG_H_

// The daemon's log, on standard error. Thread-safe.

#ifndef STENCILD_SERVER_LOG_H_
#define STENCILD_SERVER_LOG_H_

#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"

namespace stencild::server {

enum class Severity { kInfo, kWarning };

void WriteLog(Severity severity, absl::string_view line);

template <typename... Parts>
void Log(Severity severity, const Parts&... parts) {
  WriteLog(severity, absl::StrCat(parts...));
}

}  // namespace stencild::server

#endif  // STENCILD_SERVER_LOG_H_

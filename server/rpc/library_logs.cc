#include "server/rpc/library_logs.h"

#include <string>

#include "google/protobuf/stubs/common.h"
#include "grpc/support/log.h"
#include "grpcpp/grpcpp.h"
#include "server/log.h"

// Later versions of both libraries log through Abseil, and have no hooks of their own.
#define STENCILD_PROTOBUF_HAS_LOG_HOOK (GOOGLE_PROTOBUF_VERSION < 4022000)
#define STENCILD_GRPC_HAS_LOG_HOOK (GRPC_CPP_VERSION_MINOR < 65)

#if STENCILD_PROTOBUF_HAS_LOG_HOOK
#include "google/protobuf/stubs/logging.h"
#else
#include "absl/log/globals.h"
#include "absl/log/initialize.h"
#include "absl/log/log_sink.h"
#include "absl/log/log_sink_registry.h"
#endif

namespace stencild::server {

void CaptureLibraryLogs() {
#if STENCILD_GRPC_HAS_LOG_HOOK
  gpr_set_log_function(
      [](gpr_log_func_args* line) { Log(Severity::kWarning, {"grpc"}, line->message); });
#endif
#if STENCILD_PROTOBUF_HAS_LOG_HOOK
  google::protobuf::SetLogHandler(
      [](google::protobuf::LogLevel, const char*, int, const std::string& message) {
        Log(Severity::kWarning, {"grpc"}, message);
      });
#else
  struct Sink : absl::LogSink {
    void Send(const absl::LogEntry& entry) override {
      const bool is_info = entry.log_severity() == absl::LogSeverity::kInfo;
      Log(is_info ? Severity::kInfo : Severity::kWarning, {"grpc"}, entry.text_message());
    }
  };
  absl::InitializeLog();
  absl::SetStderrThreshold(absl::LogSeverityAtLeast::kInfinity);
  absl::AddLogSink(new Sink);
#endif
}

}  // namespace stencild::server

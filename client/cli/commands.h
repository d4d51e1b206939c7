// The subcommands of stencilctl, with one function for each. main.cc parses the command line into a
// Flags, calls the chosen function, and prints its result.

#ifndef STENCILD_CLIENT_CLI_COMMANDS_H_
#define STENCILD_CLIENT_CLI_COMMANDS_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "client/cli/files/argument_flags.h"
#include "client/cli/run/remote_run.h"
#include "stencild/client/stencil.h"

namespace stencild::cli {

// The flags of all subcommands. Each subcommand reads only those that it accepts.
struct Flags {
  std::string address;
  bool json = false;
  std::string file;
  // The type that the file calls `real`.
  ScalarType real = ScalarType::kF64;
  // The backend is empty unless the command line names one.
  CompileOptions compile = {.backend = ""};
  std::string artifact_file;
  // The flags of `explain`. Each size has the form NAME=N.
  std::vector<std::string> sizes;
  std::optional<std::string> stage;
  bool dot = false;
  ArgumentFlags arguments;
  bool remote = false;
  RemoteOptions remote_options;
  // The time that `tune` may take.
  int64_t seconds = 60;
  bool all_owners = false;
  // The IDs of the jobs or buffers that the subcommand acts on.
  std::vector<std::string> ids;
  // The targets of `cache compile`, each as TARGET or BACKEND:TARGET.
  std::vector<std::string> targets;
  // The flags of `cache gc`.
  std::optional<double> unused_days;
  std::optional<int64_t> max_bytes;
};

// The type of a subcommand. It returns the text to print on standard output.
using Command = absl::StatusOr<std::string>(const Flags& flags);

absl::StatusOr<std::string> Compile(const Flags& flags);
absl::StatusOr<std::string> Run(const Flags& flags);
absl::StatusOr<std::string> Tune(const Flags& flags);
absl::StatusOr<std::string> Explain(const Flags& flags);
absl::StatusOr<std::string> Print(const Flags& flags);
absl::StatusOr<std::string> ShowStatistics(const Flags& flags);
absl::StatusOr<std::string> ListBackends(const Flags& flags);
absl::StatusOr<std::string> Stop(const Flags& flags);

absl::StatusOr<std::string> CheckHealth(const Flags& flags);
absl::StatusOr<std::string> Doctor(const Flags& flags);

absl::StatusOr<std::string> ListCache(const Flags& flags);
absl::StatusOr<std::string> ClearCache(const Flags& flags);
absl::StatusOr<std::string> VerifyCache(const Flags& flags);
absl::StatusOr<std::string> TrimCache(const Flags& flags);
absl::StatusOr<std::string> ExportCache(const Flags& flags);
absl::StatusOr<std::string> ImportCache(const Flags& flags);
absl::StatusOr<std::string> CompileCache(const Flags& flags);

absl::StatusOr<std::string> ListDevices(const Flags& flags);
absl::StatusOr<std::string> ListBuffers(const Flags& flags);
absl::StatusOr<std::string> SaveBuffer(const Flags& flags);
absl::StatusOr<std::string> DeleteBuffers(const Flags& flags);
absl::StatusOr<std::string> ListJobs(const Flags& flags);
absl::StatusOr<std::string> WatchJob(const Flags& flags);
absl::StatusOr<std::string> CancelJob(const Flags& flags);

}  // namespace stencild::cli

#endif  // STENCILD_CLIENT_CLI_COMMANDS_H_

// Tells the user how to fetch what a run has left in the daemon.

#ifndef STENCILD_CLIENT_CLI_RUN_RECOVERY_H_
#define STENCILD_CLIENT_CLI_RUN_RECOVERY_H_

#include <string>
#include <vector>

namespace stencild::cli {

// A buffer that holds a result.
struct LeftResult {
  std::string buffer_id;
  // The name to save it under, such as "u", or "u-250" for a snapshot.
  std::string name;
};

// Returns shell commands that download the results, each on a new, indented line. They name the
// daemon, and write new files, so they cannot overwrite the run's inputs. If there are many
// snapshots, only the last ones get a command.
std::string RecoveryCommands(const std::string& address, const std::string& job_id,
                             const std::vector<LeftResult>& outputs,
                             const std::vector<LeftResult>& snapshots);

}  // namespace stencild::cli

#endif  // STENCILD_CLIENT_CLI_RUN_RECOVERY_H_

// Tells the user how to fetch what a run has left in the daemon.

#ifndef STENCILD_CLIENT_CLI_RUN_RECOVERY_H_
#define STENCILD_CLIENT_CLI_RUN_RECOVERY_H_

#include <string>
#include <vector>

namespace stencild::cli {

// A buffer that holds a result.
struct LeftResult {
  std::string buffer_id;
  // Such as "u", or "u-250" for a snapshot.
  std::string name;
};

// Commands for a shell, each on an indented line after a line break. They name the daemon, and
// save to files of their own, which cannot be the run's inputs. Of many snapshots, only the last
// have a command.
std::string RecoveryCommands(const std::string& address, const std::string& job_id,
                             const std::vector<LeftResult>& outputs,
                             const std::vector<LeftResult>& snapshots);

}  // namespace stencild::cli

#endif  // STENCILD_CLIENT_CLI_RUN_RECOVERY_H_

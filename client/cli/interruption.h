#ifndef STENCILD_CLIENT_CLI_INTERRUPTION_H_
#define STENCILD_CLIENT_CLI_INTERRUPTION_H_

namespace stencild::cli {

// From now on, the first Ctrl-C, SIGTERM or SIGHUP is only noted, so that the work can be wound up.
// A second of the same kind ends the process.
void DeferInterruptions();

bool IsInterrupted();

// Ends the process by the signal that was noted, if any, so that a shell's script stops too.
void YieldToInterruption();

}  // namespace stencild::cli

#endif  // STENCILD_CLIENT_CLI_INTERRUPTION_H_

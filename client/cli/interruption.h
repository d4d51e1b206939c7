// Lets stencilctl clean up, for example by cancelling its job, before a signal ends it.

#ifndef STENCILD_CLIENT_CLI_INTERRUPTION_H_
#define STENCILD_CLIENT_CLI_INTERRUPTION_H_

namespace stencild::cli {

// After this call, the first Ctrl-C, SIGTERM or SIGHUP is only recorded, so that the caller can
// finish cleanly. A second signal of the same kind ends the process.
void DeferInterruptions();

// Returns whether such a signal has been recorded.
bool IsInterrupted();

// If a signal has been recorded, ends the process with that signal, so that a calling shell script
// stops too.
void ReraiseInterruption();

}  // namespace stencild::cli

#endif  // STENCILD_CLIENT_CLI_INTERRUPTION_H_

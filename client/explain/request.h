// Asks the daemon for what is needed to explain a program. No binary is loaded, so the target may
// be that of another machine.

#ifndef STENCILD_CLIENT_EXPLAIN_REQUEST_H_
#define STENCILD_CLIENT_EXPLAIN_REQUEST_H_

#include <string>

#include "absl/status/statusor.h"
#include "client/explain/explanation.h"
#include "stencild/client/stencil.h"

namespace stencild::explain {

// Has the daemon compile `program` or find it in its cache, and then calls Explain() on the
// artifact.
absl::StatusOr<Explanation> FetchExplanation(Connection& connection, const ir::Program& program,
                                             const CompileOptions& options, const Sizes& sizes);

// Returns the text of the compiler's trace at `stage`. If there is no such stage, the error lists
// those that exist.
absl::StatusOr<std::string> FetchStage(Connection& connection, const ir::Program& program,
                                       const CompileOptions& options, const std::string& stage);

}  // namespace stencild::explain

#endif  // STENCILD_CLIENT_EXPLAIN_REQUEST_H_

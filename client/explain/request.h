// Asks the daemon about a program. Nothing is loaded, so the target may be another machine's.

#ifndef STENCILD_CLIENT_EXPLAIN_REQUEST_H_
#define STENCILD_CLIENT_EXPLAIN_REQUEST_H_

#include <string>

#include "absl/status/statusor.h"
#include "client/explain/explanation.h"
#include "stencild/client/stencil.h"

namespace stencild::explain {

// Compiles `program`, or finds it in the cache, and calls Explain().
absl::StatusOr<Explanation> FetchExplanation(Connection& connection, const ir::Program& program,
                                             const CompileOptions& options, const Sizes& sizes);

// What the compiler has made after `stage`, as text. For an unknown one, the error lists them.
absl::StatusOr<std::string> FetchStage(Connection& connection, const ir::Program& program,
                                       const CompileOptions& options, const std::string& stage);

}  // namespace stencild::explain

#endif  // STENCILD_CLIENT_EXPLAIN_REQUEST_H_

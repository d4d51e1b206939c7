// Phrases that the forms of an explanation share.

#ifndef STENCILD_CLIENT_EXPLAIN_WORDING_H_
#define STENCILD_CLIENT_EXPLAIN_WORDING_H_

#include <cstddef>
#include <string>

#include "absl/strings/string_view.h"
#include "client/explain/explanation.h"

namespace stencild::explain {

// "1 kernel", "2 kernels".
std::string Counted(size_t count, absl::string_view one, absl::string_view several);

// "a forward scan along K", "12 operations", "gathers through C2E", and so on.
Names Work(const Kernel& kernel);

// Runs of lines, where the first of each file names it: "solver.py:12-15", "20".
Names SourceLines(const Fused& fused);

// "f64[Cell, K]".
std::string TypeOf(const Temporary& temporary);

// "solver.py:12:5".
std::string Brief(const Place& place);

}  // namespace stencild::explain

#endif  // STENCILD_CLIENT_EXPLAIN_WORDING_H_

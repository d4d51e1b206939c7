// Phrases that several formats of an explanation use.

#ifndef STENCILD_CLIENT_EXPLAIN_WORDING_H_
#define STENCILD_CLIENT_EXPLAIN_WORDING_H_

#include <cstddef>
#include <string>

#include "absl/strings/string_view.h"
#include "client/explain/explanation.h"

namespace stencild::explain {

// Returns a count with its noun, such as "1 kernel" or "2 kernels".
std::string Counted(size_t count, absl::string_view one, absl::string_view several);

// Returns phrases that describe a kernel's work, such as "a forward scan along K", "12 operations"
// and "gathers through C2E".
Names Work(const Kernel& kernel);

// Returns the ranges of source lines. The first range of each file has the file's name, as in
// "solver.py:12-15", "20".
Names SourceLines(const Fused& fused);

// Returns a type such as "f64[Cell, K]".
std::string TypeOf(const Temporary& temporary);

// Returns a location without its folder, such as "solver.py:12:5".
std::string ShortLocation(const SourceLocation& location);

}  // namespace stencild::explain

#endif  // STENCILD_CLIENT_EXPLAIN_WORDING_H_

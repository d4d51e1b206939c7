// Formats an Explanation as text, as JSON or as a graph. docs/guides/explain.md describes the
// three.

#ifndef STENCILD_CLIENT_EXPLAIN_FORMS_H_
#define STENCILD_CLIENT_EXPLAIN_FORMS_H_

#include <string>

#include "client/explain/explanation.h"

namespace stencild::explain {

// Returns a report for people. It quotes lines from those source files that can still be read.
std::string ToText(const Explanation& explanation);

std::string ToJson(const Explanation& explanation);

// Returns the flow of data between the kernels, in Graphviz's DOT language.
std::string ToDot(const Explanation& explanation);

}  // namespace stencild::explain

#endif  // STENCILD_CLIENT_EXPLAIN_FORMS_H_

// The forms in which an explanation is shown. docs/explain.md describes them.

#ifndef STENCILD_CLIENT_EXPLAIN_FORMS_H_
#define STENCILD_CLIENT_EXPLAIN_FORMS_H_

#include <string>

#include "client/explain/explanation.h"

namespace stencild::explain {

// A report for people. It quotes the source files that can still be read.
std::string ToText(const Explanation& explanation);

std::string ToJson(const Explanation& explanation);

// The flow of data between kernels, in Graphviz's language.
std::string ToDot(const Explanation& explanation);

}  // namespace stencild::explain

#endif  // STENCILD_CLIENT_EXPLAIN_FORMS_H_

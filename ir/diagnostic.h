// Formats errors that point into a source file.

#ifndef STENCILD_IR_DIAGNOSTIC_H_
#define STENCILD_IR_DIAGNOSTIC_H_

#include <string>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "stencild/ir/program.h"

namespace stencild::ir {

// Returns "file:line:column: message", followed by that line of `source` and a caret, if the line
// exists. Any further lines of `message` are advice, and go below the caret.
std::string Diagnose(absl::string_view file, absl::string_view source, int line, int column,
                     absl::string_view message);

// Adds to `status` the source location of the node or statement that it blames (see Blame()), and
// quotes the source file if it can still be read. Returns `status` unchanged if it blames nothing.
absl::Status Diagnose(const Program& program, const absl::Status& status);

}  // namespace stencild::ir

#endif  // STENCILD_IR_DIAGNOSTIC_H_

// Errors that point into a source file.

#ifndef STENCILD_IR_DIAGNOSTIC_H_
#define STENCILD_IR_DIAGNOSTIC_H_

#include <string>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "stencild/ir/program.h"

namespace stencild::ir {

// "file:line:column: message", then that line of `source`, if it has one, with a caret. Any later
// lines of `message` are advice, and go below the caret.
std::string Diagnose(absl::string_view file, absl::string_view source, int line, int column,
                     absl::string_view message);

// `status`, at the place in `program` that it blames, if it blames one. It quotes the file if that
// can still be read.
absl::Status Diagnose(const Program& program, const absl::Status& status);

}  // namespace stencild::ir

#endif  // STENCILD_IR_DIAGNOSTIC_H_

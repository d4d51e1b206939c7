// Parses the text form of a program, which docs/reference/language.md describes.

#ifndef STENCILD_IR_PARSER_H_
#define STENCILD_IR_PARSER_H_

#include "../ir/program.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace stencild::ir {

// Errors are INVALID_ARGUMENT. They give `file`, the line and the column, and quote the line with a
// caret.
absl::StatusOr<Program> Parse(absl::string_view text, absl::string_view file = "<text>");

}  // namespace stencild::ir

#endif  // STENCILD_IR_PARSER_H_

// Reads the text form, which docs/language.md describes.

#ifndef STENCILD_IR_PARSER_H_
#define STENCILD_IR_PARSER_H_

#include "../ir/program.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace stencild::ir {

// An error is INVALID_ARGUMENT, and gives `file`, the line, the column and a caret.
absl::StatusOr<Program> Parse(absl::string_view text, absl::string_view file = "<text>");

}  // namespace stencild::ir

#endif  // STENCILD_IR_PARSER_H_

// Parses the text form of a program, which docs/reference/language.md describes.

#ifndef STENCILD_IR_PARSER_H_
#define STENCILD_IR_PARSER_H_

#include <functional>
#include <string>

#include "../ir/program.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace stencild::ir {

struct ParseOptions {
  // The type that the text calls `real`, which is f32 or f64.
  ScalarType real = ScalarType::kF64;
  // If set, this receives a message about each part of the text that is valid, but probably wrong.
  std::function<void(const std::string&)> warn;
};

// Errors are INVALID_ARGUMENT. They give `file`, the line and the column, and quote the line with a
// caret.
absl::StatusOr<Program> Parse(absl::string_view text, absl::string_view file = "<text>");
absl::StatusOr<Program> Parse(absl::string_view text, absl::string_view file,
                              const ParseOptions& options);

}  // namespace stencild::ir

#endif  // STENCILD_IR_PARSER_H_

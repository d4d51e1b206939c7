// The numbers in a text, which have no type until they meet a value that has one.

#ifndef STENCILD_IR_TEXT_LITERALS_H_
#define STENCILD_IR_TEXT_LITERALS_H_

#include <charconv>
#include <optional>

#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "ir/text/lexer.h"
#include "stencild/ir/node.h"

namespace stencild::ir {

// Either a node, or a literal number that does not have its final type yet. A literal takes the
// type of the value that it is combined with.
struct Expression {
  Token token;
  NodeId node = kNone;
  // For a literal, its value as an i64 or an f64.
  Scalar literal;
  // True if the literal came from an operator that is folded only for integers, such as `//`.
  // Existing programs use such a value where an i64 is needed, so an exact quotient of it stays an
  // integer, and a cast of it may wrap around.
  bool stays_integer = false;

  bool is_literal() const { return node == kNone; }
};

// Returns nothing unless all of `text` is a number that `T` can hold.
template <typename T, typename... Base>
std::optional<T> ReadNumber(absl::string_view text, Base... base) {
  T value{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value, base...);
  if (error != std::errc() || end != text.end()) return std::nullopt;
  return value;
}

// Returns whether `literal` can be converted to `type` with no loss other than rounding.
bool Fits(Scalar literal, ScalarType type);

// Returns the result of `op` if its operands are literals and it can be folded to a literal. As in
// Python, 1 / 3 is a third, and nothing wraps around.
std::optional<Expression> FoldLiterals(Operator op, absl::Span<const Expression> operands);

}  // namespace stencild::ir

#endif  // STENCILD_IR_TEXT_LITERALS_H_

// The lexer of the text form. It gives the parser one token at a time, with two tokens of
// lookahead.

#ifndef STENCILD_IR_TEXT_LEXER_H_
#define STENCILD_IR_TEXT_LEXER_H_

#include <array>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace stencild::ir {

inline constexpr size_t kMaxTextBytes = size_t{64} << 20;
// The limit on the nesting of brackets and blocks. It bounds the parser's recursion.
inline constexpr int kMaxNesting = 200;

enum class TokenKind { kName, kNumber, kSymbol, kEnd };

struct Token {
  // Keywords are of kind kSymbol. Text between backticks is always a kName, even if it spells a
  // keyword.
  TokenKind kind = TokenKind::kEnd;
  absl::string_view text;
  int line = 0;
  int column = 0;

  bool Is(absl::string_view symbol) const { return kind == TokenKind::kSymbol && text == symbol; }
};

// Returns whether `name` can be written without backticks.
bool IsPlainName(absl::string_view name);

class Tokens {
 public:
  // Requires: `text` has been through NormalizeText(). Both arguments must outlive the result.
  static absl::StatusOr<Tokens> Split(absl::string_view text, absl::string_view file);

  absl::string_view file() const { return file_; }

  // Returns the next token if `ahead` is 0, or the one after it if `ahead` is 1. At the end of the
  // text, every token is a kEnd.
  Token Peek(int ahead = 0) const { return ahead_[ahead]; }
  Token Next();

  // Consumes the next token and returns true if it is `symbol`.
  bool Accept(absl::string_view symbol);
  // Like Accept(), for a contextual keyword, which the lexer treats as a name.
  bool AcceptWord(absl::string_view word);

  absl::Status Expect(absl::string_view symbol);
  absl::StatusOr<Token> ExpectName(absl::string_view what);

  // Parses a comma-separated list by calling `item` for each element, and consumes `close`.
  template <typename Item>
  absl::Status List(absl::string_view close, const Item& item) {
    while (!Accept(close)) {
      if (absl::Status status = item(); !status.ok()) return status;
      if (!Accept(",")) return Expect(close);
    }
    return absl::OkStatus();
  }

  absl::Status Error(const Token& at, absl::string_view message) const;
  // If `status` is an error, returns it with the location of `at`.
  absl::Status Locate(const Token& at, const absl::Status& status) const;
  // Returns the error "expected `what`", located at the next token.
  absl::Status Expected(absl::string_view what) const;

 private:
  // A position in the text.
  struct Cursor {
    size_t at = 0;
    int line = 1;
    size_t line_start = 0;
  };

  Tokens(absl::string_view text, absl::string_view file) : text_(text), file_(file) {}

  // Reads the token at `cursor`, and advances `cursor` past it.
  absl::StatusOr<Token> Read(Cursor& cursor) const;

  absl::string_view text_;
  absl::string_view file_;
  // The next two tokens. `cursor_` is the position after them.
  std::array<Token, 2> ahead_;
  Cursor cursor_;
  // The last token before the end.
  std::optional<Token> last_;
};

}  // namespace stencild::ir

#endif  // STENCILD_IR_TEXT_LEXER_H_

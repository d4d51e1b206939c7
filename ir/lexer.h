// Splits the text form into tokens, and steps through them for the parser.

#ifndef STENCILD_IR_LEXER_H_
#define STENCILD_IR_LEXER_H_

#include <array>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace stencild::ir {

inline constexpr size_t kMaxTextBytes = size_t{64} << 20;

enum class TokenKind { kName, kNumber, kSymbol, kEnd };

struct Token {
  // Keywords are symbols. A name between backticks is a name, whatever it spells.
  TokenKind kind = TokenKind::kEnd;
  absl::string_view text;
  int line = 0;
  int column = 0;

  bool Is(absl::string_view symbol) const { return kind == TokenKind::kSymbol && text == symbol; }
};

// Whether `name` can be written without backticks.
bool IsPlainName(absl::string_view name);

class Tokens {
 public:
  // Requires: `text` has been through NormalizeText(). Both arguments must outlive the result.
  static absl::StatusOr<Tokens> Split(absl::string_view text, absl::string_view file);

  absl::string_view file() const { return file_; }

  // The last token is a kEnd, which repeats for ever. `ahead` is 0 or 1.
  Token Peek(int ahead = 0) const { return ahead_[ahead]; }
  Token Next();

  // Steps past `symbol` if it is next.
  bool Accept(absl::string_view symbol);
  // Likewise for a word that is a keyword only in this place.
  bool AcceptWord(absl::string_view word);

  absl::Status Expect(absl::string_view symbol);
  absl::StatusOr<Token> ExpectName(absl::string_view what);

  // Calls `item` for each of a comma-separated list, up to and past `close`.
  template <typename Item>
  absl::Status List(absl::string_view close, const Item& item) {
    while (!Accept(close)) {
      if (absl::Status status = item(); !status.ok()) return status;
      if (!Accept(",")) return Expect(close);
    }
    return absl::OkStatus();
  }

  absl::Status Error(const Token& at, absl::string_view message) const;
  // `status`, as an error at `at` unless it is OK.
  absl::Status Locate(const Token& at, const absl::Status& status) const;
  // "expected `what`", at the next token.
  absl::Status Expected(absl::string_view what) const;

 private:
  // A place in the text.
  struct Cursor {
    size_t at = 0;
    int line = 1;
    size_t line_start = 0;
  };

  Tokens(absl::string_view text, absl::string_view file) : text_(text), file_(file) {}

  // Reads the token at `cursor`, and moves that past it.
  absl::StatusOr<Token> Read(Cursor& cursor) const;

  absl::string_view text_;
  absl::string_view file_;
  // The next two tokens, and the place after them.
  std::array<Token, 2> ahead_;
  Cursor cursor_;
  // The last token before the end.
  std::optional<Token> last_;
};

}  // namespace stencild::ir

#endif  // STENCILD_IR_LEXER_H_

#include "ir/text/lexer.h"

#include <algorithm>
#include <array>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "base/status.h"
#include "base/text.h"
#include "ir/diagnostic.h"

namespace stencild::ir {
namespace {

constexpr auto kKeywords = std::to_array<absl::string_view>(
    {"and", "else", "false", "if", "inf", "let", "max_over", "min_over", "not", "or", "scan",
     "sum_over", "true", "unmasked", "yield"});

// Longer symbols come before their prefixes.
constexpr auto kSymbols = std::to_array<absl::string_view>(
    {"**", "//", "==", "!=", "<=", ">=", "->", "+", "-", "*", "/", "%",
     "<",  ">",  "=",  "(",  ")",  "[",  "]",  "{", "}", ",", ":", ";"});

bool IsWordCharacter(char c) { return absl::ascii_isalnum(c) || c == '_'; }
bool IsKeyword(absl::string_view word) { return std::ranges::count(kKeywords, word) != 0; }

// A number token includes every character that could be meant as part of it, so that "1.2.3" is one
// invalid token.
size_t NumberLength(absl::string_view text) {
  size_t length = 1;
  while (length < text.size()) {
    const char c = text[length];
    const bool exponent_sign =
        (c == '+' || c == '-') && absl::ascii_tolower(text[length - 1]) == 'e';
    if (!IsWordCharacter(c) && c != '.' && !exponent_sign) break;
    ++length;
  }
  return length;
}

// Reads the token at the start of `rest` into `token`, and returns its length in the source.
absl::StatusOr<size_t> Scan(absl::string_view rest, Token& token) {
  const auto take = [&](TokenKind kind, size_t length) {
    token.kind = kind;
    token.text = rest.substr(0, length);
    return length;
  };
  const char first = rest[0];
  if (absl::ascii_isdigit(first) ||
      (first == '.' && rest.size() > 1 && absl::ascii_isdigit(rest[1]))) {
    return take(TokenKind::kNumber, NumberLength(rest));
  }
  if (IsWordCharacter(first)) {
    const size_t length = std::ranges::find_if_not(rest, IsWordCharacter) - rest.begin();
    return take(IsKeyword(rest.substr(0, length)) ? TokenKind::kSymbol : TokenKind::kName, length);
  }
  if (first == '`') {
    rest.remove_prefix(1);
    const size_t length = rest.find_first_of("`\n");
    if (length == absl::string_view::npos || rest[length] != '`') {
      return Invalid("this backtick is never closed");
    }
    if (!IsUtf8(rest.substr(0, length)))
      return Invalid("this name is not UTF-8; save the file as UTF-8");
    return take(TokenKind::kName, length) + 2;
  }
  for (const absl::string_view symbol : kSymbols) {
    if (absl::StartsWith(rest, symbol)) return take(TokenKind::kSymbol, symbol.size());
  }
  if (absl::ascii_isprint(first)) return Invalid("unexpected character '", rest.substr(0, 1), "'");
  return Invalid("unexpected byte 0x",
                 absl::Hex(static_cast<unsigned char>(first), absl::kZeroPad2),
                 "\n  outside comments and backticks, a program is plain ASCII");
}

}  // namespace

bool IsPlainName(absl::string_view name) {
  return !name.empty() && !absl::ascii_isdigit(name[0]) &&
         std::ranges::all_of(name, IsWordCharacter) && !IsKeyword(name);
}

absl::StatusOr<Tokens> Tokens::Split(absl::string_view text, absl::string_view file) {
  if (absl::StartsWith(text, "\xFF\xFE") || absl::StartsWith(text, "\xFE\xFF")) {
    return Invalid(file, ":1:1: the file is UTF-16; save it as UTF-8");
  }
  // Scan the whole text once to find any invalid token, so that Next() cannot fail. The tokens are
  // not kept, because they would take up to 32 times the memory of the text.
  Tokens result(text, file);
  Cursor cursor;
  while (true) {
    ASSIGN_OR_RETURN(const Token token, result.Read(cursor));
    if (token.kind == TokenKind::kEnd) break;
    result.last_ = token;
  }
  result.Next();
  result.Next();
  return result;
}

absl::StatusOr<Token> Tokens::Read(Cursor& cursor) const {
  auto& [at, line, line_start] = cursor;
  while (true) {
    Token token{.line = line, .column = static_cast<int>(at - line_start) + 1};
    if (at == text_.size()) return token;
    if (text_[at] == '\n') {
      ++line;
      line_start = ++at;
    } else if (absl::ascii_isspace(text_[at])) {
      ++at;
    } else if (text_[at] == '#') {
      at = std::min(text_.find('\n', at), text_.size());
    } else {
      const absl::StatusOr<size_t> length = Scan(text_.substr(at), token);
      RETURN_IF_ERROR(Locate(token, length.status()));
      at += *length;
      return token;
    }
  }
}

Token Tokens::Next() { return std::exchange(ahead_[0], std::exchange(ahead_[1], *Read(cursor_))); }

bool Tokens::Accept(absl::string_view symbol) {
  const bool found = Peek().Is(symbol);
  if (found) Next();
  return found;
}

bool Tokens::AcceptWord(absl::string_view word) {
  const bool found = Peek().kind == TokenKind::kName && Peek().text == word;
  if (found) Next();
  return found;
}

absl::Status Tokens::Expect(absl::string_view symbol) {
  return Accept(symbol) ? absl::OkStatus() : Expected(absl::StrCat("'", symbol, "'"));
}

absl::StatusOr<Token> Tokens::ExpectName(absl::string_view what) {
  if (Peek().kind != TokenKind::kName) return Expected(what);
  return Next();
}

absl::Status Tokens::Error(const Token& at, absl::string_view message) const {
  return Invalid(Diagnose(file_, text_, at.line, at.column, message));
}

absl::Status Tokens::Locate(const Token& at, const absl::Status& status) const {
  return status.ok() ? status : Error(at, status.message());
}

absl::Status Tokens::Expected(absl::string_view what) const {
  if (Peek().kind != TokenKind::kEnd) {
    return Error(Peek(),
                 absl::StrCat("expected ", what, " but found '", Peek().text.substr(0, 40), "'"));
  }
  // The end of the file has no line to quote, so point just past the last token.
  Token end = last_.value_or(Peek());
  end.column += static_cast<int>(end.text.size());
  return Error(end, absl::StrCat("expected ", what, " but the file ends"));
}

}  // namespace stencild::ir

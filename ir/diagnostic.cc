#include "ir/diagnostic.h"

#include <algorithm>
#include <filesystem>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "base/os/file.h"
#include "base/text.h"
#include "base/values/access_error.h"
#include "ir/text/lexer.h"

namespace stencild::ir {
namespace {

// How much of a long line is quoted on each side of the caret.
constexpr size_t kContext = 100;

std::string Excerpt(absl::string_view source, int line, int column) {
  for (absl::string_view text : absl::StrSplit(source, '\n')) {
    if (--line != 0) continue;
    if (text.empty()) break;
    const size_t at = std::min<size_t>(std::max(column, 1) - 1, text.size());
    const size_t from = at - std::min(at, kContext);
    std::string margin;
    for (const char c : text.substr(from, at - from)) {
      const bool continues_a_character = (c & 0xC0) == 0x80;
      if (!continues_a_character) margin += c == '\t' ? '\t' : ' ';
    }
    return absl::StrCat("\n    ", PrintableLines(text.substr(from, 2 * kContext)), "\n    ", margin,
                        "^");
  }
  return "";
}

}  // namespace

std::string Diagnose(absl::string_view file, absl::string_view source, int line, int column,
                     absl::string_view message) {
  const size_t advice = std::min(message.find('\n'), message.size());
  return absl::StrCat(Printable(file), ":", line, ":", column, ": ", message.substr(0, advice),
                      Excerpt(source, line, column), message.substr(advice));
}

absl::Status Diagnose(const Program& program, const absl::Status& status) {
  const std::optional<Culprit> culprit = CulpritOf(status);
  if (!culprit || culprit->node < 0 || culprit->node >= program.nodes.size()) return status;
  const Location& location =
      culprit->whole_statement
          ? std::ranges::upper_bound(program.statements, culprit->node, {}, &Statement::end_node)
                ->location
          : program.locations[culprit->node];
  if (location.line == 0) return status;
  const std::string& file = program.files[location.file];
  std::error_code ignored;
  const std::string source = std::filesystem::is_regular_file(file, ignored)
                                 ? ReadFile(file, kMaxTextBytes).value_or("")
                                 : "";
  return {status.code(),
          Diagnose(file, NormalizeText(source), location.line, location.column, status.message())};
}

}  // namespace stencild::ir

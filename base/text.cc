#include "base/text.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "nlohmann/json.hpp"
#include "stencild/base/signature.h"

namespace stencild {
namespace {

// Returns the length in bytes of the control character at the start of `text`, or zero if there is
// none.
size_t LengthOfControl(absl::string_view text) {
  if (absl::ascii_iscntrl(text[0])) return 1;
  // Match U+0080 to U+009F, and then the Unicode line and paragraph separators.
  if (text >= "\xC2\x80" && text < "\xC2\xA0") return 2;
  return absl::StartsWith(text, "\u2028") || absl::StartsWith(text, "\u2029") ? 3 : 0;
}

std::string EscapeControls(absl::string_view bytes, absl::string_view kept) {
  const std::string text = ToUtf8(bytes);
  std::string escaped;
  for (absl::string_view rest = text; !rest.empty();) {
    const size_t length = absl::StrContains(kept, rest[0]) ? 0 : LengthOfControl(rest);
    if (length == 0) {
      escaped += rest[0];
    } else {
      escaped += absl::CEscape(rest.substr(0, length));
    }
    rest.remove_prefix(std::max<size_t>(length, 1));
  }
  return escaped;
}

}  // namespace

std::string NormalizeText(absl::string_view text) {
  return absl::StrReplaceAll(absl::StripPrefix(text, "\xEF\xBB\xBF"),
                             {{"\r\n", "\n"}, {"\r", "\n"}});
}

std::string ToUtf8(absl::string_view bytes) {
  using nlohmann::json;
  return json::parse(json(std::string(bytes)).dump(-1, ' ', false, json::error_handler_t::replace));
}

std::string Printable(absl::string_view bytes) { return EscapeControls(bytes, ""); }

std::string PrintableLines(absl::string_view bytes) { return EscapeControls(bytes, "\n\t"); }

std::string QuotedName(absl::string_view text) {
  return text.size() <= kMaxNameBytes ? absl::StrCat("'", absl::Utf8SafeCEscape(text), "'")
                                      : absl::StrCat("(a text of ", text.size(), " bytes)");
}

}  // namespace stencild

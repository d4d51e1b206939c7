// Text that comes from users: in files, and on its way to a terminal or a log.

#ifndef STENCILD_BASE_TEXT_H_
#define STENCILD_BASE_TEXT_H_

#include <string>

#include "absl/strings/string_view.h"

namespace stencild {

// Drops a byte-order mark, and turns CR LF and CR into LF.
std::string NormalizeText(absl::string_view text);

// Replaces the bytes that are not UTF-8 with U+FFFD.
std::string ToUtf8(absl::string_view bytes);

inline bool IsUtf8(absl::string_view bytes) { return ToUtf8(bytes) == bytes; }

// One line of UTF-8 in which control characters are spelled out, such as \n and \033. It can
// neither start a new row of a listing nor send commands to a terminal.
std::string Printable(absl::string_view bytes);

// Like Printable(), but keeps line feeds and tabs.
std::string PrintableLines(absl::string_view bytes);

}  // namespace stencild

#endif  // STENCILD_BASE_TEXT_H_

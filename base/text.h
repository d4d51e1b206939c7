// Normalises text that is read from users' files, and makes untrusted text safe for a terminal or a
// log.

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

// Returns `bytes` as one line of UTF-8, with control characters escaped, as in \n and \033. The
// result can neither start a new row of a listing nor send commands to a terminal.
std::string Printable(absl::string_view bytes);

// Like Printable(), but keeps line feeds and tabs.
std::string PrintableLines(absl::string_view bytes);

// Quotes and escapes a name for an error message. Text that is too long to be a name is replaced by
// its size.
std::string QuotedName(absl::string_view text);

}  // namespace stencild

#endif  // STENCILD_BASE_TEXT_H_

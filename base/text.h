#ifndef STENCILD_BASE_TEXT_H_
#define STENCILD_BASE_TEXT_H_

#include "absl/strings/string_view.h"
#include "absl/strings/strip.h"

namespace stencild {

// Some editors begin every file with one.
inline absl::string_view WithoutByteOrderMark(absl::string_view text) {
  return absl::StripPrefix(text, "\xEF\xBB\xBF");
}

}  // namespace stencild

#endif  // STENCILD_BASE_TEXT_H_

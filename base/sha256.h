// SHA-256 digests, as used for cache keys and artifacts.

#ifndef STENCILD_BASE_SHA256_H_
#define STENCILD_BASE_SHA256_H_

#include <string>

#include "absl/strings/string_view.h"

namespace stencild {

// Returns the SHA-256 digest of `bytes`, as 64 lower-case hexadecimal digits.
std::string Sha256(absl::string_view bytes);

// Returns whether `text` has the form of a result of Sha256().
inline bool IsSha256(absl::string_view text) {
  return text.size() == 64 && text.find_first_not_of("0123456789abcdef") == absl::string_view::npos;
}

}  // namespace stencild

#endif  // STENCILD_BASE_SHA256_H_

#ifndef STENCILD_BASE_SHA256_H_
#define STENCILD_BASE_SHA256_H_

#include <string>

#include "absl/strings/string_view.h"

namespace stencild {

// The SHA-256 digest of `bytes`, as 64 lower-case hexadecimal digits.
std::string Sha256(absl::string_view bytes);

}  // namespace stencild

#endif  // STENCILD_BASE_SHA256_H_

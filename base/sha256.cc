#include "base/sha256.h"

// This file uses OpenSSL's deprecated SHA256_* functions on purpose. Their replacements in OpenSSL
// 3 first load its configuration and providers, which costs a new process a millisecond or more.
#define OPENSSL_SUPPRESS_DEPRECATED
#include <openssl/sha.h>

#include <array>

#include "absl/strings/escaping.h"

namespace stencild {

std::string Sha256(absl::string_view bytes) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  SHA256_CTX context;
  SHA256_Init(&context);
  SHA256_Update(&context, bytes.data(), bytes.size());
  SHA256_Final(digest.data(), &context);
  return absl::BytesToHexString({reinterpret_cast<const char*>(digest.data()), digest.size()});
}

}  // namespace stencild

// Reads and validates PEM certificates and keys. gRPC accepts any text for them, and then fails
// every handshake without naming the file.

#ifndef STENCILD_RPC_PEM_H_
#define STENCILD_RPC_PEM_H_

#include <string>

#include "absl/status/statusor.h"

namespace stencild {

// Returns the file's text. Fails if it holds no certificate.
absl::StatusOr<std::string> ReadCertificates(const std::string& path);

struct KeyPair {
  std::string certificates;
  std::string key;
  int days_left = 0;
};

// Returns the text of both files. Fails if the first certificate does not match the key or has
// expired.
absl::StatusOr<KeyPair> ReadKeyPair(const std::string& certificate_path,
                                    const std::string& key_path);

}  // namespace stencild

#endif  // STENCILD_RPC_PEM_H_

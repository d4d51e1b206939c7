// Reads certificates and keys. gRPC takes any text for them, and then fails every handshake without
// naming the file.

#ifndef STENCILD_RPC_PEM_H_
#define STENCILD_RPC_PEM_H_

#include <string>

#include "absl/status/statusor.h"

namespace stencild {

// The file's text, if it holds a certificate.
absl::StatusOr<std::string> ReadCertificates(const std::string& path);

struct KeyPair {
  std::string certificates;
  std::string key;
  int days_left = 0;
};

// The files' texts, if the first certificate is the key's and has not expired.
absl::StatusOr<KeyPair> ReadKeyPair(const std::string& certificate_path,
                                    const std::string& key_path);

}  // namespace stencild

#endif  // STENCILD_RPC_PEM_H_

// The credentials of a client, and the header in which its token is sent.

#ifndef STENCILD_RPC_CREDENTIALS_H_
#define STENCILD_RPC_CREDENTIALS_H_

#include <string>

namespace stencild {

inline constexpr const char* kTokenHeader = "authorization";
inline constexpr const char* kTokenPrefix = "Bearer ";
inline constexpr int kMaxTokenBytes = 1024;

// The paths of the files with which a client authenticates itself and verifies the daemon. Any of
// them may be empty.
struct Credentials {
  std::string token_file;
  // The certificate authorities to trust. By default, the system's are used.
  std::string ca_file;
  std::string cert_file;
  std::string key_file;
};

}  // namespace stencild

#endif  // STENCILD_RPC_CREDENTIALS_H_

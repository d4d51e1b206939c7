#ifndef STENCILD_RPC_CREDENTIALS_H_
#define STENCILD_RPC_CREDENTIALS_H_

#include <string>

namespace stencild {

inline constexpr const char* kTokenHeader = "authorization";
inline constexpr const char* kTokenPrefix = "Bearer ";
inline constexpr int kMaxTokenBytes = 1024;

// The files with which a caller proves who it is, and checks whom it has reached. Any may be empty.
struct Credentials {
  std::string token_file;
  // The authorities that may vouch for the daemon. By default, the system's.
  std::string ca_file;
  std::string cert_file;
  std::string key_file;
};

}  // namespace stencild

#endif  // STENCILD_RPC_CREDENTIALS_H_

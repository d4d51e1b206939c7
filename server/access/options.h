// The daemon's settings for TLS and access control.

#ifndef STENCILD_SERVER_ACCESS_OPTIONS_H_
#define STENCILD_SERVER_ACCESS_OPTIONS_H_

#include <string>

namespace stencild::server {

// docs/reference/access.md describes each option. The strings are paths, and any of them may be
// empty.
struct AccessOptions {
  std::string access_file;
  std::string server_cert;
  std::string server_key;
  std::string client_ca;
  bool without_tls = false;
  bool without_authentication = false;
  // If true, only the daemon's own user and root may call the daemon or access its cache.
  bool is_private = false;
};

}  // namespace stencild::server

#endif  // STENCILD_SERVER_ACCESS_OPTIONS_H_

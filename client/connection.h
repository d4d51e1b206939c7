#ifndef STENCILD_CLIENT_CONNECTION_H_
#define STENCILD_CLIENT_CONNECTION_H_

#include <cstdint>
#include <memory>
#include <string>

#include "absl/status/statusor.h"

namespace stencild {

namespace v1 {
class Program;
class Variant;
}  // namespace v1

struct CompileReceipt {
  // What was compiled, and the artifact that came of it: a SHA-256 each.
  std::string key;
  std::string digest;
  bool cache_hit = false;
};

// A daemon, as its clients see it. Thread-safe.
class Connection {
 public:
  // Connects to `address` (unix:PATH or HOST:PORT). If that is empty, connects to
  // $STENCILD_ADDRESS, and without it to this user's own daemon, which is started if need be.
  static absl::StatusOr<std::shared_ptr<Connection>> Open(const std::string& address = "");

  absl::StatusOr<CompileReceipt> Compile(const v1::Program& program, const v1::Variant& variant);

  // The serialised artifact, checked against `digest`.
  absl::StatusOr<std::string> Fetch(const std::string& digest);
};

}  // namespace stencild

#endif  // STENCILD_CLIENT_CONNECTION_H_

// Authentication and authorisation of the daemon's RPCs.

#ifndef STENCILD_SERVER_ACCESS_GUARD_H_
#define STENCILD_SERVER_ACCESS_GUARD_H_

#include <atomic>
#include <cstdint>
#include <memory>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "server/access/access_file.h"
#include "server/access/options.h"
#include "server/access/peers.h"
#include "server/access/principal.h"

namespace grpc {
class ServerContext;
}  // namespace grpc

namespace stencild::server {

// Identifies the caller of an RPC and checks the caller's role. Both of the daemon's services call
// Admit() before they read a request. Thread-safe.
class Guard {
 public:
  static absl::StatusOr<std::unique_ptr<Guard>> Open(const AccessOptions& options);

  // Returns the caller. Fails with UNAUTHENTICATED if the caller cannot be identified, and with
  // PERMISSION_DENIED if the caller lacks the role `needed`. `action` describes the call in errors
  // and in the log.
  absl::StatusOr<Principal> Admit(const grpc::ServerContext& context, v1::Role needed,
                                  absl::string_view action);

  // Counts and logs a refusal, and returns `refusal`. Services call this when only the contents of
  // a request show that it must be refused.
  absl::Status Refuse(const grpc::ServerContext& context, absl::Status refusal);

  const AccessOptions& options() const { return options_; }
  Peers& peers() { return peers_; }
  // Returns null if the daemon has no access file.
  AccessFile* file() { return file_.get(); }
  int64_t refusals() const { return refusals_; }

 private:
  explicit Guard(AccessOptions options) : options_(std::move(options)) {}

  absl::StatusOr<Principal> RecogniseUser(uid_t user);
  absl::StatusOr<Principal> RecogniseRemote(const grpc::ServerContext& context);

  const AccessOptions options_;
  std::unique_ptr<AccessFile> file_;
  Peers peers_;
  std::atomic<int64_t> refusals_ = 0;
  // When a refusal was last logged, in seconds since the Unix epoch.
  std::atomic<int64_t> last_logged_ = 0;
};

}  // namespace stencild::server

#endif  // STENCILD_SERVER_ACCESS_GUARD_H_

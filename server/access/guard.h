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

// Every call of our two services passes here before its request is read. Thread-safe.
class Guard {
 public:
  static absl::StatusOr<std::unique_ptr<Guard>> Open(const AccessOptions& options);

  // Fails with UNAUTHENTICATED if it cannot tell who calls, and with PERMISSION_DENIED if that is
  // somebody without the role.
  absl::StatusOr<Principal> Admit(const grpc::ServerContext& context, v1::Role needed,
                                  absl::string_view action);

  // Counts and logs a refusal that only the request could show to be due. Returns `refusal`.
  absl::Status Refuse(const grpc::ServerContext& context, absl::Status refusal);

  const AccessOptions& options() const { return options_; }
  Peers& peers() { return peers_; }
  // Null if there is none.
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
  // In seconds since 1970.
  std::atomic<int64_t> last_logged_ = 0;
};

}  // namespace stencild::server

#endif  // STENCILD_SERVER_ACCESS_GUARD_H_

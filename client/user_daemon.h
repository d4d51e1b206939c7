// The daemon that a user gets without setting one up: where it lives, and how it is started.

#ifndef STENCILD_CLIENT_USER_DAEMON_H_
#define STENCILD_CLIENT_USER_DAEMON_H_

#include <optional>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "rpc/address.h"

namespace stencild {

// There is one for each user and cache folder.
class UserDaemon {
 public:
  // Finds the daemon's folders from the environment, and creates the private folder for its socket.
  static absl::StatusOr<UserDaemon> Locate();

  const Address& address() const { return address_; }

  // Runs `action` under a lock that all threads and processes share for this daemon.
  absl::Status Exclusively(absl::FunctionRef<absl::Status()> action) const;

  // Starts the daemon, and returns once it listens. If it fails, the error has its message.
  //
  // Requires: called within Exclusively(), when nothing listens at address().
  absl::Status Start() const;

  // Returns whether the daemon's executable has been removed or replaced since it started, for
  // example by an upgrade or a build.
  bool RunsDeletedProgram() const;

 private:
  UserDaemon() = default;

  Address address_;
  // If `address_` is in the cache, the daemon also listens where clients of release 0.1.0 look.
  std::optional<Address> second_address_;
  std::string cache_folder_;
  std::string log_path_;
};

}  // namespace stencild

#endif  // STENCILD_CLIENT_USER_DAEMON_H_

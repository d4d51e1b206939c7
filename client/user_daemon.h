// The daemon that a user gets without setting one up: where it lives, and how it is started.

#ifndef STENCILD_CLIENT_USER_DAEMON_H_
#define STENCILD_CLIENT_USER_DAEMON_H_

#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "rpc/address.h"

namespace stencild {

// There is one for each user and cache folder.
class UserDaemon {
 public:
  // Follows the environment, and creates the private folder that holds the socket.
  static absl::StatusOr<UserDaemon> Locate();

  const Address& address() const { return address_; }

  // Runs `action` while no other thread or process does so for this daemon.
  absl::Status Exclusively(absl::FunctionRef<absl::Status()> action) const;

  // Returns once the daemon listens, or with what it said as it failed.
  //
  // Requires: called within Exclusively(), when nothing listens at address().
  absl::Status Start() const;

  // Whether it runs a file that has since been removed or replaced, as by an upgrade or a build.
  bool RunsDeletedProgram() const;

 private:
  UserDaemon() = default;

  Address address_;
  std::string cache_folder_;
  std::string log_path_;
};

}  // namespace stencild

#endif  // STENCILD_CLIENT_USER_DAEMON_H_

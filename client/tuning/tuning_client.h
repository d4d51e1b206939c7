// The calls to the daemon that tuning needs. They are not part of Connection's public interface.

#ifndef STENCILD_CLIENT_TUNING_TUNING_CLIENT_H_
#define STENCILD_CLIENT_TUNING_TUNING_CLIENT_H_

#include <string>

#include "absl/status/statusor.h"
#include "stencild/client/connection.h"
#include "stencild/ir/program.h"
#include "stencild/v1/service.pb.h"

namespace stencild {

class TuningClient {
 public:
  // All three must outlive this object. `variant` has no tuning, unless it is only compiled.
  TuningClient(Connection& connection, const ir::Program& program, const v1::Variant& variant)
      : connection_(connection), program_(program), variant_(variant) {}

  // Compiles the variant as it is. The response lists its winners.
  absl::StatusOr<v1::CompileResponse> Compile();
  absl::StatusOr<v1::Artifact> Fetch(const std::string& digest);

  struct Scheduled {
    std::string digest;
    v1::Artifact artifact;
  };
  // Compiles the variant with `tuning`, and fetches the artifact.
  absl::StatusOr<Scheduled> CompileWith(const std::string& tuning);

  // `key` is that of Compile(). Returns why the daemon's upstream has not recorded the winner too,
  // or an empty text.
  absl::StatusOr<std::string> Record(const std::string& key, const v1::TuningWinner& winner);

 private:
  Connection& connection_;
  const ir::Program& program_;
  const v1::Variant& variant_;
};

// Returns a text that is equal for two artifacts exactly if they run alike.
std::string FingerprintOf(const v1::Artifact& artifact);

}  // namespace stencild

#endif  // STENCILD_CLIENT_TUNING_TUNING_CLIENT_H_

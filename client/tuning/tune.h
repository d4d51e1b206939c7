// Tunes a program, and has the daemon record the winner.

#ifndef STENCILD_CLIENT_TUNING_TUNE_H_
#define STENCILD_CLIENT_TUNING_TUNE_H_

#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "absl/types/span.h"
#include "client/tuning/search.h"
#include "client/tuning/tuning_client.h"
#include "stencild/base/array.h"
#include "stencild/base/stream.h"
#include "stencild/client/stencil.h"

namespace stencild::tuning {

struct Report {
  Outcome outcome;
  // The device, the size and the tuning, as they have been sent to the daemon.
  v1::TuningWinner winner;
  // The reason why the daemon has not recorded the winner, if it has not.
  absl::Status recorded;
  // If not empty, the daemon has recorded it, but its upstream has not.
  std::string notice;
};

using Observer = absl::FunctionRef<bool(const Outcome&)>;

// `place` has the device and the size class. A search that ends early with the default records
// nothing.
absl::StatusOr<Report> Tune(TuningClient& client, Trials& trials, Hardware hardware,
                            v1::TuningWinner place, absl::Duration limit, Observer observe);

// Tunes in this process. Requires: `arguments` come from Bind(), and `variant` suits them.
absl::StatusOr<Report> TuneHere(Connection& connection, const ir::Program& program,
                                const v1::Variant& variant, absl::Span<const Argument> arguments,
                                Stream stream, absl::Duration limit, Observer observe);

// Fails if `options` ask for tuning in a way that makes no sense.
absl::Status CheckOptions(const CompileOptions& options);

// Calls `tune` for as long as `options` say, and tells their log how it goes. Returns the winner.
// The default gives the same results, so a failed search is only logged, unless it was interrupted.
absl::StatusOr<std::string> TuneAndLog(
    const std::string& name, const CompileOptions& options,
    absl::FunctionRef<absl::StatusOr<Report>(absl::Duration, Observer)> tune);

// Returns the description of the device on which this process runs the code of `backend`.
absl::StatusOr<std::string> DescribeOwnDevice(const std::string& backend);
Hardware HardwareOf(const std::string& backend);

}  // namespace stencild::tuning

#endif  // STENCILD_CLIENT_TUNING_TUNE_H_

// Searches for a program's fastest schedule by measuring.
//
// It changes one knob at a time, and keeps each change that is faster. The best of many noisy times
// looks better than it is, so the winner must then beat the default in a second measurement. All
// times are taken in alternating pairs, because a machine's speed drifts.

#ifndef STENCILD_CLIENT_TUNING_SEARCH_H_
#define STENCILD_CLIENT_TUNING_SEARCH_H_

#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "base/tuning.h"

namespace stencild::tuning {

// Runs one program with different tunings, each given as text.
class Trials {
 public:
  virtual ~Trials() = default;

  // Compiles and loads the schedule. Returns a text that is equal for schedules with equal code.
  virtual absl::StatusOr<std::string> Prepare(const std::string& tuning) = 0;
  // The remaining functions require that Prepare() has succeeded.

  // Returns the time of one call.
  virtual absl::StatusOr<absl::Duration> Time(const std::string& tuning) = 0;
  // Returns a digest of the outputs of one call on the original arguments.
  virtual absl::StatusOr<std::string> DigestOfOutputs(const std::string& tuning) = 0;
};

struct Outcome {
  std::string tuning{kDefaultTuning};
  // The number of schedules other than the default that have been timed.
  int tried = 0;
  // Whether the time was enough to try every knob.
  bool is_complete = false;
  // The time of a call with the default, and the ratio of the time with `tuning` to that.
  absl::Duration default_time;
  double ratio = 1;
  // If the fastest schedule has not been taken, this says why.
  std::string rejection;
};

// Returns one line, such as "registers=2 takes 0.84 of the default's 1.2 ms; 17 schedules tried".
std::string Describe(const Outcome& outcome);

// `incumbent` is the winner of an earlier search, and is tried first. `observe` gets the state
// after each pair of times. If it returns false, the search ends with CANCELLED. A schedule is
// begun only if it is likely to end within `limit`.
absl::StatusOr<Outcome> Search(Trials& trials, Hardware hardware, const Tuning& incumbent,
                               absl::Duration limit,
                               absl::FunctionRef<bool(const Outcome&)> observe);

}  // namespace stencild::tuning

#endif  // STENCILD_CLIENT_TUNING_SEARCH_H_

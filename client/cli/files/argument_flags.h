// Parses the flags of `stencilctl run` that give the arguments of a program, such as --in and
// --set.

#ifndef STENCILD_CLIENT_CLI_FILES_ARGUMENT_FLAGS_H_
#define STENCILD_CLIENT_CLI_FILES_ARGUMENT_FLAGS_H_

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "client/cli/files/dimension_aliases.h"
#include "client/cli/files/file_spec.h"
#include "stencild/base/scalar.h"
#include "stencild/base/signature.h"

namespace stencild::cli {

// The flags as the user typed them. Each member is named after its flag, and the entries of the
// lists have the form NAME=VALUE.
struct ArgumentFlags {
  std::vector<std::string> set;
  std::vector<std::string> in;
  std::vector<std::string> out;
  std::vector<std::string> axes;
  std::vector<std::string> start;
  std::vector<std::string> shape;

  std::vector<std::string> dim;
  std::vector<std::string> select;
  std::vector<std::string> start_index;
  bool overwrite = false;

  int64_t steps = 1;
  std::vector<std::string> swap;
  std::vector<std::string> series;
  int64_t series_every = 1;
  std::vector<std::string> snapshots;
  int64_t snapshots_every = 1;
  std::string time;
  std::vector<std::string> step_number;
  std::string until;
  bool stop_if_not_finite = false;
};

// What the flags say about one parameter.
struct ArgumentSpec {
  // The value of a scalar, or the initial value of a field without dimensions.
  std::optional<Scalar> value;
  // Whether a scalar counts the steps, from `value`.
  bool counts_steps = false;

  // These describe a field or a table. A FileSpec is empty if its flag was not given. `axes` holds
  // the declared dimensions, unless --axes gave an order, which `has_axes` records. `start` and
  // `shape` have one entry for each of `axes`.
  FileSpec in;
  FileSpec out;
  std::vector<DimensionId> axes;
  bool has_axes = false;
  std::optional<std::vector<int64_t>> start;
  std::optional<std::vector<int64_t>> shape;
  std::optional<int64_t> start_index;

  // The parameter's history is its series or its snapshots. These are the file for it, and the
  // number of steps between two records. The interval is zero if no history is recorded.
  FileSpec history;
  int64_t history_interval = 0;
};

// Two fields that exchange their contents between steps.
using Swap = std::pair<ParameterId, ParameterId>;

// What ends a run early, and what tells its time. A parameter is kNone if its flag was not given.
struct StepControl {
  ParameterId until = kNone;
  ParameterId time = kNone;
  bool stop_if_not_finite = false;
};

// Maps the name of a dimension in the files to the one entry to read. A negative entry counts from
// the end.
using Selection = std::map<std::string, int64_t>;

// Returns one spec for each parameter. This checks each flag by itself, and does not check whether
// a required flag is missing.
absl::StatusOr<std::vector<ArgumentSpec>> ParseArgumentFlags(const Signature& signature,
                                                             const ArgumentFlags& flags);

absl::StatusOr<std::vector<Swap>> ParseSwaps(const Signature& signature,
                                             const ArgumentFlags& flags);

absl::StatusOr<StepControl> ParseStepControl(const Signature& signature,
                                             const ArgumentFlags& flags);

absl::StatusOr<Selection> ParseSelection(const ArgumentFlags& flags);

absl::StatusOr<DimensionAliases> ParseAliases(const Signature& signature,
                                              const ArgumentFlags& flags);

// Joins the names of `dimensions`, as in "I,J,K".
std::string DimensionNames(const Signature& signature, const std::vector<DimensionId>& dimensions);

}  // namespace stencild::cli

#endif  // STENCILD_CLIENT_CLI_FILES_ARGUMENT_FLAGS_H_

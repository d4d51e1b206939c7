// What a command line says about each parameter of a program.

#ifndef STENCILD_CLIENT_CLI_FILES_ARGUMENT_FLAGS_H_
#define STENCILD_CLIENT_CLI_FILES_ARGUMENT_FLAGS_H_

#include <cstdint>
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

// As typed, and named after their flags. Each in a list is NAME=VALUE.
struct ArgumentFlags {
  std::vector<std::string> set;
  std::vector<std::string> in;
  std::vector<std::string> out;
  std::vector<std::string> axes;
  std::vector<std::string> start;
  std::vector<std::string> shape;

  std::vector<std::string> dim;
  std::vector<std::string> start_index;
  bool overwrite = false;

  int64_t steps = 1;
  std::vector<std::string> swap;
  std::vector<std::string> series;
  int64_t series_every = 1;
  std::vector<std::string> snapshots;
  int64_t snapshots_every = 1;
};

struct ArgumentSpec {
  // Of a scalar, or the first of a field without dimensions.
  std::optional<Scalar> value;

  // Of an array. An empty file was not given. `start` and `shape` have an entry for each of `axes`,
  // which are the declared ones unless it `has_axes`.
  FileSpec in;
  FileSpec out;
  std::vector<DimensionId> axes;
  bool has_axes = false;
  std::optional<std::vector<int64_t>> start;
  std::optional<std::vector<int64_t>> shape;
  std::optional<int64_t> start_index;

  // Of its series or snapshots. The interval is zero if there are none.
  FileSpec history;
  int64_t history_interval = 0;
};

using Swap = std::pair<ParameterId, ParameterId>;

// One for each parameter. Checks each flag by itself, and not whether any is missing.
absl::StatusOr<std::vector<ArgumentSpec>> ParseArgumentFlags(const Signature& signature,
                                                             const ArgumentFlags& flags);

absl::StatusOr<std::vector<Swap>> ParseSwaps(const Signature& signature,
                                             const ArgumentFlags& flags);

absl::StatusOr<DimensionAliases> ParseAliases(const Signature& signature,
                                              const ArgumentFlags& flags);

// "I,J,K".
std::string DimensionNames(const Signature& signature, const std::vector<DimensionId>& dimensions);

}  // namespace stencild::cli

#endif  // STENCILD_CLIENT_CLI_FILES_ARGUMENT_FLAGS_H_

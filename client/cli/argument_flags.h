// What a command line says about each parameter of a program.

#ifndef STENCILD_CLIENT_CLI_ARGUMENT_FLAGS_H_
#define STENCILD_CLIENT_CLI_ARGUMENT_FLAGS_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "base/scalar.h"
#include "base/signature.h"

namespace stencild::cli {

// As typed: each is NAME=VALUE, and the members are named after their flags.
struct ArgumentFlags {
  std::vector<std::string> set;
  std::vector<std::string> in;
  std::vector<std::string> out;
  std::vector<std::string> axes;
  std::vector<std::string> start;
  std::vector<std::string> shape;
};

struct ArgumentSpec {
  // Of a scalar.
  std::optional<Scalar> value;

  // Of an array. An empty path was not given. The lists have an entry for each axis of the file.
  std::string in;
  std::string out;
  std::vector<DimensionId> axes;
  std::optional<std::vector<int64_t>> start;
  std::optional<std::vector<int64_t>> shape;
};

// One for each parameter. Checks each flag by itself, and not whether any is missing.
absl::StatusOr<std::vector<ArgumentSpec>> ParseArgumentFlags(const Signature& signature,
                                                             const ArgumentFlags& flags);

// "I,J,K".
std::string DimensionNames(const Signature& signature, const std::vector<DimensionId>& dimensions);

}  // namespace stencild::cli

#endif  // STENCILD_CLIENT_CLI_ARGUMENT_FLAGS_H_

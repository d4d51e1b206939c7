// Which of a program's dimensions the named axes of a file run along.

#ifndef STENCILD_CLIENT_CLI_FILES_DIMENSION_ALIASES_H_
#define STENCILD_CLIENT_CLI_FILES_DIMENSION_ALIASES_H_

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "stencild/base/signature.h"

namespace stencild::cli {

struct FileAxis {
  std::string name;
  int64_t size = 0;
};

// For each axis of a variable, its dimension. An axis of length one may have kNone.
using AxisMatch = std::vector<DimensionId>;

// What files call the dimensions.
class DimensionAliases {
 public:
  explicit DimensionAliases(const Signature& signature) : signature_(&signature) {}

  const Signature& signature() const { return *signature_; }

  void Add(DimensionId dimension, std::string name);

  // Adds the names of the horizontal and vertical axes. Those of local ones, such as "nv", say only
  // how many slots there are.
  void Learn(const std::vector<FileAxis>& axes, const AxisMatch& match);

  // The first alias, or else the dimension's own name.
  const std::string& NameInFiles(DimensionId dimension) const;

  // Goes by aliases, then by names, then by names in any case, and for a local dimension by its
  // size. A table's other axis has its rows; if both fit the slots, that is the one numbered
  // `usual_rows`. Nothing else is guessed.
  absl::StatusOr<AxisMatch> Match(const Parameter& parameter, const std::vector<FileAxis>& axes,
                                  int usual_rows = kNone) const;

  // Takes the axes to be `dimensions` in that order, after any leading ones of length one.
  absl::StatusOr<AxisMatch> MatchInOrder(const std::vector<DimensionId>& dimensions,
                                         const std::vector<FileAxis>& axes) const;

 private:
  class Matcher;

  const Signature* signature_;
  std::vector<std::pair<DimensionId, std::string>> aliases_;
};

// "(time: 1, ncells: 320)".
std::string Describe(const std::vector<FileAxis>& axes);

}  // namespace stencild::cli

#endif  // STENCILD_CLIENT_CLI_FILES_DIMENSION_ALIASES_H_

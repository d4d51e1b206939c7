// Matches the named axes of a variable in a file, such as "ncells", to the dimensions of a program,
// such as Cell.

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

// The dimension that each axis of a variable runs along. An axis of length one may have kNone.
using AxisMatch = std::vector<DimensionId>;

// The aliases of a program's dimensions, which are the names that files use for them.
class DimensionAliases {
 public:
  explicit DimensionAliases(const Signature& signature) : signature_(&signature) {}

  const Signature& signature() const { return *signature_; }

  void Add(DimensionId dimension, std::string name);

  // Adds the names of the matched horizontal and vertical axes as aliases. Local axes are skipped,
  // because a name such as "nv" says only how many slots there are.
  void Learn(const std::vector<FileAxis>& axes, const AxisMatch& match);

  // Returns the dimension's first alias, or its own name if it has none.
  const std::string& NameInFiles(DimensionId dimension) const;

  // Like NameInFiles(), but returns `preferred` if that is an alias other than the dimension's own
  // name. The fields of a staggered grid then keep their different names.
  const std::string& NameInFiles(DimensionId dimension, const std::string& preferred) const;

  // Matches `axes` to the dimensions of `parameter`. This tries aliases first, then exact names,
  // then names without regard to case, and for a local dimension its size. Once a table's slots are
  // matched, its other axis holds the rows. If both axes have the size of the slots, the one with
  // the index `usual_rows` holds the rows. Nothing else is guessed.
  absl::StatusOr<AxisMatch> Match(const Parameter& parameter, const std::vector<FileAxis>& axes,
                                  int usual_rows = kNone) const;

  // Matches `axes` to `dimensions` by position, after skipping any leading axes of length one.
  absl::StatusOr<AxisMatch> MatchInOrder(const std::vector<DimensionId>& dimensions,
                                         const std::vector<FileAxis>& axes) const;

 private:
  class Matcher;

  const Signature* signature_;
  std::vector<std::pair<DimensionId, std::string>> aliases_;
};

// Formats axes like "(time: 1, ncells: 320)".
std::string Describe(const std::vector<FileAxis>& axes);

}  // namespace stencild::cli

#endif  // STENCILD_CLIENT_CLI_FILES_DIMENSION_ALIASES_H_

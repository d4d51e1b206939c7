// What the compiler has made of a program, in the program's own terms: names and source lines.

#ifndef STENCILD_CLIENT_EXPLAIN_EXPLANATION_H_
#define STENCILD_CLIENT_EXPLAIN_EXPLANATION_H_

#include <compare>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "stencild/ir/program.h"
#include "stencild/v1/artifact.pb.h"

namespace stencild::explain {

using Names = std::vector<std::string>;

// By the names of dimensions.
using Sizes = std::map<std::string, int64_t>;

struct Traffic {
  // Bytes for each point that some dimensions span. No dimensions stand for a whole call.
  std::map<Names, int64_t> per_point;
  // If sizes were given.
  std::optional<int64_t> total;
};

struct Scan {
  std::string dimension;
  bool backward = false;
};

// What a kernel computes in registers, between its loads and its stores.
struct Fused {
  // Of the program. One that is evaluated at several neighbours counts once.
  int operations = 0;
  // Those that an earlier kernel computes too.
  int repeated = 0;
  std::vector<Scan> scans;
  // The dimensions that it shifts along.
  std::set<std::string> shifts;
  // The tables that it gathers through.
  std::set<std::string> gathers;
  // By file.
  std::map<std::string, std::set<int>> lines;
};

struct Kernel {
  std::string symbol;
  // Kernels of one step read the parameters as they were before it.
  int step = 0;
  // Its loops from the outermost, each with its range if that is known: "K = 0:80".
  Names loops;
  bool reduces = false;
  // Parameters and temporaries.
  Names reads;
  Names writes;
  Fused fused;
  // On a GPU, unless there is only PTX.
  std::optional<v1::CudaCode::Function> usage;
};

// Kernels that make one pass over memory together.
struct Group {
  // Places in Explanation::kernels.
  int first_kernel = 0;
  int end_kernel = 0;
  // The dimensions that are cut into tiles.
  Names tiled;
  // What earlier groups write, and this one reads outside its tile.
  Names awaits;
  Traffic moved;
};

struct Place {
  std::string file;
  // Both count from 1. Line 0 is unknown.
  int line = 0;
  int column = 0;

  auto operator<=>(const Place&) const = default;
};

struct Temporary {
  std::string name;
  std::string type;
  Names dimensions;
  v1::Plan::Buffer::Reason reason = v1::Plan::Buffer::NO_REASON;
  // It covers a tile, and not the whole domain.
  bool in_tile = false;
  // Where its value is computed.
  Place place;
  // Places in Explanation::kernels.
  std::vector<int> writers;
  std::vector<int> readers;
};

struct Explanation {
  std::string program;
  std::string backend;
  std::string target;
  // The dimensions along which fields that have several are taken to be contiguous.
  std::set<std::string> contiguous;
  // In the order in which they run.
  std::vector<Kernel> kernels;
  std::vector<Group> groups;
  std::vector<Temporary> temporaries;
  Sizes sizes;
  Traffic moved;
  Traffic minimum;
};

// `sizes` is empty, or has every dimension that the traffic depends on.
//
// Requires: `artifact` was compiled from `program`.
absl::StatusOr<Explanation> Explain(const ir::Program& program, const v1::Artifact& artifact,
                                    const Sizes& sizes);

}  // namespace stencild::explain

#endif  // STENCILD_CLIENT_EXPLAIN_EXPLANATION_H_

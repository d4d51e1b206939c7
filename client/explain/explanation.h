// Describes what the compiler has made of a program, in terms of the program's own names and source
// lines. This is the data behind `stencilctl explain`, and forms.h prints it.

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

// The size of each dimension, by its name.
using Sizes = std::map<std::string, int64_t>;

// One buffer that is read or written once.
struct Transfer {
  int64_t bytes_per_point = 0;
  // The most indices that it covers along each dimension, whatever the size.
  Sizes most;
};

// An estimate of the bytes that move between memory and the caches.
struct Traffic {
  // For each list of dimensions, the bytes that move per point of the space that they span. For
  // example, {Cell, K} -> 24 means 24 bytes per cell and level. An empty list means bytes per call.
  std::map<Names, int64_t> per_point;
  std::vector<Transfer> transfers;
  // The bytes per call. This is set only if sizes were given.
  std::optional<int64_t> total;
};

struct Scan {
  std::string dimension;
  bool backward = false;
};

// What a kernel computes in registers, between its loads and its stores.
struct Fused {
  // The number of the program's operations in the kernel. An operation that is evaluated at several
  // neighbours counts once.
  int operations = 0;
  // How many of those operations an earlier kernel computes too.
  int repeated = 0;
  std::vector<Scan> scans;
  // The dimensions along which the kernel shifts.
  std::set<std::string> shifts;
  // The tables through which the kernel gathers.
  std::set<std::string> gathers;
  // The source lines that the kernel's work comes from, by file name.
  std::map<std::string, std::set<int>> lines;
};

struct Kernel {
  std::string symbol;
  // The index of the kernel's statement in the launch plan. All kernels of a statement read the
  // parameters as they were before that statement.
  int statement = 0;
  // The kernel's loops, outermost first. A loop has its range if that is known, as in "K = 0:80".
  Names loops;
  bool reduces = false;
  // The names of the parameters and temporaries that the kernel reads and writes.
  Names reads;
  Names writes;
  Fused fused;
  // The kernel's use of GPU resources. This is set for CUDA, unless the artifact has only PTX.
  std::optional<v1::CudaCode::Function> usage;
};

// Consecutive kernels that run together, tile by tile, and so traverse memory once. The reports
// call this a "pass". On a GPU, each kernel forms one by itself.
struct ColumnGroup {
  // The kernels are those in [first_kernel, end_kernel) of Explanation::kernels.
  int first_kernel = 0;
  int end_kernel = 0;
  // The dimensions that are cut into tiles.
  Names tiled;
  // The buffers that earlier column groups write, and that this one reads outside its tile.
  Names dependencies;
  Traffic moved;
};

struct SourceLocation {
  std::string file;
  // Lines and columns count from 1. Line 0 means that the location is unknown.
  int line = 0;
  int column = 0;

  auto operator<=>(const SourceLocation&) const = default;
};

struct Temporary {
  std::string name;
  std::string type;
  Names dimensions;
  v1::Plan::Buffer::Reason reason = v1::Plan::Buffer::NO_REASON;
  // Whether the temporary covers only one tile, and not the whole domain.
  bool in_tile = false;
  // The source location of the expression whose value the temporary holds.
  SourceLocation location;
  // The kernels that write and read the temporary, as indices into Explanation::kernels.
  std::vector<int> writers;
  std::vector<int> readers;
};

struct Explanation {
  std::string program;
  std::string backend;
  std::string target;
  // The dimensions that the binary assumes to be contiguous, in fields that have more than one
  // horizontal or vertical dimension.
  std::set<std::string> contiguous;
  // The kernels, in the order in which they run.
  std::vector<Kernel> kernels;
  std::vector<ColumnGroup> groups;
  std::vector<Temporary> temporaries;
  Sizes sizes;
  Traffic moved;
  // The traffic if each argument were read and written at most once, and no temporary moved.
  Traffic minimum;
};

// Explains `artifact`. `sizes` must be empty, or have every dimension that the traffic depends on.
//
// Requires: `artifact` was compiled from `program`.
absl::StatusOr<Explanation> Explain(const ir::Program& program, const v1::Artifact& artifact,
                                    const Sizes& sizes);

}  // namespace stencild::explain

#endif  // STENCILD_CLIENT_EXPLAIN_EXPLANATION_H_

// Infers where each value is needed, by working back from the domains of the assignments.
//
// The bounds of fields and domains are known only in a call. So the result is symbolic: a table of
// formulas, which are scalar expressions of the arguments, and a table of regions, which are sets
// of points. The runtime evaluates both, to check the reads and to size the temporaries.
//
//   Before:  out[K = 0:n] = a[K + 1] + b
//   After:   region1 = the points with K in [0, n)     `out` is assigned and `b` is read here
//            region2 = region1, shifted by K + 1       `a` is read here
//
// A uniform value is one that is the same at every point. It gets a formula and no region.

#ifndef STENCILD_COMPILER_GRAPH_DOMAINS_H_
#define STENCILD_COMPILER_GRAPH_DOMAINS_H_

#include <map>
#include <utility>
#include <vector>

#include "compiler/loops/loops.h"
#include "stencild/ir/program.h"

namespace stencild::compiler {

// The part of an unbounded dimension that a value's temporary covers. stored_ranges.h explains it.
struct StoredRange {
  DimensionId dimension = kNone;
  // The range is [start, stop). Both formulas have the type i64.
  FormulaId start = kNone;
  FormulaId stop = kNone;
  // Whether a load outside the range must take the nearest element. If not, any element will do.
  bool clamps = false;
};

// The formulas of a periodic dimension's period, which have the type i64.
struct Period {
  FormulaId start = kNone;
  FormulaId stop = kNone;
  // This is at least one.
  FormulaId length = kNone;
};

struct Domains {
  struct OfNode {
    // The points on which the value is needed. It is kNone if nothing needs the value, or if it is
    // uniform.
    RegionId region = kNone;
    // The dimensions along which a dynamic offset leaves the region without bounds.
    ir::DimensionSet unbounded;
    // A range for each of those dimensions along which the value can be stored nevertheless.
    std::vector<StoredRange> stored_ranges;
    // The formula of a uniform value. A constant has one only if another formula or a region uses
    // it.
    FormulaId formula = kNone;

    // Whether a temporary of finite size can hold the value.
    bool IsBounded() const { return stored_ranges.size() == unbounded.size(); }
  };
  struct OfStatement {
    // A region that holds every point if the `if`s around the statement let it run, and otherwise
    // none.
    RegionId guard = kNone;
    // The domain of each assignment. Equal domains have the same id.
    std::vector<RegionId> assignments;
    // The statement's reads of fields and tables.
    std::vector<v1::Plan::Read> reads;
  };

  // The beginning of the launch plan. Only its formulas and regions are filled in.
  v1::Plan plan;
  std::vector<OfNode> nodes;
  std::vector<OfStatement> statements;
  // For each slice with a uniform index, the start and the stop of the range that it reads.
  std::map<ir::NodeId, std::pair<FormulaId, FormulaId>> slices;
  // For each reduction over ranges, the points whose values it combines.
  std::map<ir::NodeId, RegionId> terms;
  std::map<DimensionId, Period> periods;
};

Domains InferDomains(const ir::Program& program);

}  // namespace stencild::compiler

#endif  // STENCILD_COMPILER_GRAPH_DOMAINS_H_

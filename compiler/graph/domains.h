// Where each value is needed. Bounds arrive with a call, so the answer is a recipe: tables of
// formulas and regions, which the runtime evaluates.

#ifndef STENCILD_COMPILER_GRAPH_DOMAINS_H_
#define STENCILD_COMPILER_GRAPH_DOMAINS_H_

#include <vector>

#include "compiler/loops/loops.h"
#include "stencild/ir/program.h"

namespace stencild::compiler {

// The part of an unbounded dimension that a value's temporary covers. stored_ranges.h explains it.
struct StoredRange {
  DimensionId dimension = kNone;
  // Both are i64s.
  FormulaId start = kNone;
  FormulaId stop = kNone;
  // Whether a load outside the range must take the nearest element. If not, any element will do.
  bool clamps = false;
};

struct Domains {
  struct OfNode {
    // kNone if nothing demands the value, or if it is uniform.
    RegionId region = kNone;
    // Where a dynamic offset leaves the region without bounds.
    ir::DimensionSet unbounded;
    // For those of them along which it can be stored all the same.
    std::vector<StoredRange> stored_ranges;
    // Of a uniform value. A constant has one only if another formula or a region uses it.
    FormulaId formula = kNone;

    // Whether a temporary of finite size can hold the value.
    bool IsBounded() const { return stored_ranges.size() == unbounded.size(); }
  };
  struct OfStatement {
    // Every point if the `if`s around the statement let it run, and otherwise none.
    RegionId guard = kNone;
    // For each assignment. Equal domains are the same region.
    std::vector<RegionId> assignments;
    // Of fields and tables.
    std::vector<v1::Plan::Read> reads;
  };

  // With its formulas and regions filled in.
  v1::Plan plan;
  std::vector<OfNode> nodes;
  std::vector<OfStatement> statements;
};

// Works back from the assignments.
Domains InferDomains(const ir::Program& program);

}  // namespace stencild::compiler

#endif  // STENCILD_COMPILER_GRAPH_DOMAINS_H_

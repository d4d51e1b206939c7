// Turns nodes of the graph into the instructions of one kernel. A node is evaluated at a point.
// Shifts, gathers and slices produce no operation of their own: they change the point at which
// their operand is evaluated, and so end up in the coordinates of loads.
//
//   Before:  (a + b)[K + 1]                 sum_over(e[V2E], V2E), with two slots
//   After:   a[i, k + 1] + b[i, k + 1]      0 + e[V2E[v, 0], k] + e[V2E[v, 1], k]

#ifndef STENCILD_COMPILER_LOWER_LOWER_VALUE_H_
#define STENCILD_COMPILER_LOWER_LOWER_VALUE_H_

#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/inlined_vector.h"
#include "absl/status/statusor.h"
#include "compiler/graph/contract.h"
#include "compiler/graph/domains.h"
#include "compiler/lower/kernel_builder.h"
#include "compiler/machine.h"
#include "stencild/ir/program.h"

namespace stencild::compiler {

// What the kernels of a program share while they are written.
struct LoweringContext {
  const ir::Program& program;
  const Domains& domains;
  const FusedProducts& products;
  const Machine& machine;
  // A `while` adds its formulas and its fault to the plan.
  v1::Plan& plan;
  // The buffer of each node that an earlier kernel has stored.
  absl::flat_hash_map<ir::NodeId, BufferId> temporaries;
  // For each slice of a scan's result at a uniform level, the buffer that holds just that level.
  absl::flat_hash_map<ir::NodeId, BufferId> levels;
};

class ValueLowering {
 public:
  // Along the dimensions `in_period`, the kernel's own point needs no wrapping.
  ValueLowering(const LoweringContext& context, KernelBuilder& builder, ir::DimensionSet in_period)
      : program_(context.program),
        domains_(context.domains),
        products_(context.products),
        temporaries_(context.temporaries),
        levels_(context.levels),
        plan_(context.plan),
        machine_(context.machine),
        builder_(builder),
        in_period_(in_period) {}

  // Returns the value of `node` at the kernel's own point. Fails if the kernel grows too large.
  absl::StatusOr<Value> Lower(ir::NodeId node);

  // Makes `value` stand for the carry `node`.
  void BindCarry(ir::NodeId node, Value value) { carries_[node] = value; }

  // Names the kernel's dimensions. Call it before lowering a value that has a `while`.
  void set_dimensions(ir::DimensionSet dimensions) { dimensions_ = dimensions; }

 private:
  struct Point {
    // The coordinate along each dimension, or kNone for a dimension that the value lacks.
    absl::InlinedVector<Value, 8> coordinates;
    // The condition "this neighbour exists" that the enclosing reduction already tests, or kNone. A
    // gather with the same condition need not test it again.
    Value known_present = kNone;

    Point With(DimensionId dimension, Value coordinate) const;

    bool operator==(const Point&) const = default;
    template <typename H>
    friend H AbslHashValue(H state, const Point& point) {
      return H::combine(std::move(state), point.coordinates, point.known_present);
    }
  };

  // The evaluation of a node at a point, with the values of the inputs that are finished.
  struct Evaluation {
    ir::NodeId node = kNone;
    Point point;
    std::vector<Value> inputs;
  };

  Evaluation Start(ir::NodeId node, Point point) const;
  // Returns the next input that `evaluation` needs, or nothing if it has them all.
  std::optional<Evaluation> NextInput(const Evaluation& evaluation);
  Value Complete(const Evaluation& evaluation);

  Value Apply(const Evaluation& evaluation);
  Value Reduce(const Evaluation& evaluation);
  // Returns the two factors of a fused product. Requires: it has been evaluated at `point`.
  std::pair<Value, Value> Factors(ir::NodeId product, const Point& point) const;
  // Wraps the point along those of `dimensions` that are periodic.
  Point Wrapped(Point point, ir::DimensionSet dimensions);
  Value Load(BufferId buffer, const Point& point);
  Point WithinStoredRanges(ir::NodeId node, Point point);
  Value Entry(const ir::Node& node, const Point& point);
  Value Neighbour(const ir::Node& gather, const Point& point);
  Value IsPresent(const ir::Node& node, const Point& point);
  Point AtSlot(const ir::Node& reduce, const Point& point, int slot);
  Value SlicedCoordinate(const ir::Node& slice, const Evaluation& evaluation);
  Value LoadResult(ir::NodeId result, BufferId buffer, const Point& point);
  Value While(const Evaluation& evaluation);
  Value Uniform(ir::NodeId id);
  Value IsInside(Value at, Value start, Value stop);

  const ir::Program& program_;
  const Domains& domains_;
  const FusedProducts& products_;
  const absl::flat_hash_map<ir::NodeId, BufferId>& temporaries_;
  const absl::flat_hash_map<ir::NodeId, BufferId>& levels_;
  v1::Plan& plan_;
  const Machine& machine_;
  KernelBuilder& builder_;
  const ir::DimensionSet in_period_;
  ir::DimensionSet dimensions_;
  absl::flat_hash_map<ir::NodeId, Value> carries_;
  absl::flat_hash_map<std::pair<ir::NodeId, Point>, Value> known_;
};

}  // namespace stencild::compiler

#endif  // STENCILD_COMPILER_LOWER_LOWER_VALUE_H_

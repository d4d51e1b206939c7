// Evaluates one IR node at one point, for the reference interpreter.

#ifndef STENCILD_BACKENDS_REFERENCE_EVALUATOR_H_
#define STENCILD_BACKENDS_REFERENCE_EVALUATOR_H_

#include <map>
#include <optional>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "backends/reference/call.h"

namespace stencild::reference {

// Computes the values of one statement on demand, and memoises them by node and point. Evaluation
// is lazy: a select evaluates only the chosen operand, so a result depends on every read that is
// made. A scan's carry is evaluated as the scan's update at the previous level, or as its initial
// value at the first level. A `while` really iterates, and evaluates all its updates on each trip.
class Evaluator {
 public:
  // `enclosing_loops` is from ir::EnclosingScans(), and `scan_ranges` from ScanRanges().
  Evaluator(const Call& call, const std::vector<ir::NodeId>& enclosing_loops,
            std::map<ir::NodeId, Interval> scan_ranges, bool check_reads)
      : call_(call),
        enclosing_loops_(enclosing_loops),
        scan_ranges_(std::move(scan_ranges)),
        check_reads_(check_reads) {}

  absl::StatusOr<Scalar> Evaluate(ir::NodeId node, const Point& point);

 private:
  struct Request {
    ir::NodeId node = kNone;
    Point point;
    // True if no data-dependent select or shift lies between the assignment and this value. An
    // out-of-bounds read is an error only if it is certain, or in checking mode.
    bool certain = true;
    // The last shift, gather or slice that moved the point, or kNone. Errors blame this node.
    ir::NodeId moved_by = kNone;
  };
  using Key = std::tuple<ir::NodeId, bool, Point>;

  // The state of a `while` at one point.
  struct Trips {
    std::vector<Scalar> carries;
    // Only the outermost loop has a count, which includes the trips of those within it.
    int count = 0;
    // The values in `known_` that hold only for the current trip.
    std::vector<Key> body;
  };

  // The state of a reduction over ranges at one point.
  struct Fold {
    Request next_term;
    // For each range, the total so far.
    std::vector<Scalar> totals;
  };

  Key KeyOf(const Request& request) const;
  void Remember(const Request& request, Scalar value);
  Trips& TripsOf(ir::NodeId loop, const Point& point);

  // These return nullopt if they need a value that is not yet known. That value is then on top of
  // `pending_`, and Evaluate() computes it before it retries.
  std::optional<Scalar> Need(Request request);
  std::optional<Scalar> Compute(const Request& request);
  std::optional<Scalar> ComputeApply(const ir::Node& node, const Request& request);
  std::optional<Scalar> ComputeShift(const ir::Node& node, const Request& request);
  std::optional<Scalar> ComputeGather(const ir::Node& node, const Request& request);
  std::optional<Scalar> ComputeReduce(const ir::Node& node, const Request& request);
  std::optional<Scalar> ComputeRangedReduce(const ir::Node& node, const Request& request);
  std::optional<Scalar> ComputeSlice(const ir::Node& node, const Request& request);
  std::optional<Scalar> ComputeCarry(const ir::Node& node, const Request& request);
  std::optional<Scalar> ComputeResult(const ir::Node& node, const Request& request);
  // Runs the loop to its end. The value that this returns has no meaning.
  std::optional<Scalar> ComputeWhile(const ir::Node& node, const Request& request);

  Scalar Read(const Request& request);
  // Returns the entry of the node's table at the point, or nullopt if that neighbour is missing.
  std::optional<int64_t> Neighbour(Request request);

  const Call& call_;
  const std::vector<ir::NodeId>& enclosing_loops_;
  const std::map<ir::NodeId, Interval> scan_ranges_;
  const bool check_reads_;
  // An explicit stack, because recursion would overflow the call stack on a long chain of values.
  std::vector<Request> pending_;
  absl::flat_hash_map<Key, Scalar> known_;
  // How many values were left in `known_` when it was last cleared.
  size_t kept_ = 0;
  std::map<Key, Trips> trips_;
  std::map<Key, Fold> folds_;
  absl::Status status_;
};

}  // namespace stencild::reference

#endif  // STENCILD_BACKENDS_REFERENCE_EVALUATOR_H_

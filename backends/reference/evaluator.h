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

// Computes the values of one statement on demand. It is lazy, so every read that it makes is one
// that a result depends on.
class Evaluator {
 public:
  // `enclosing_scans` is from ir::EnclosingScans(), and `scan_ranges` from ScanRanges().
  Evaluator(const Call& call, const std::vector<ir::NodeId>& enclosing_scans,
            std::map<ir::NodeId, Interval> scan_ranges, bool check_reads)
      : call_(call),
        enclosing_scans_(enclosing_scans),
        scan_ranges_(std::move(scan_ranges)),
        check_reads_(check_reads) {}

  absl::StatusOr<Scalar> Evaluate(ir::NodeId node, const Point& point);

 private:
  struct Request {
    ir::NodeId node = kNone;
    Point point;
    // No choice that depends on the data lies between the assignment and this value.
    bool certain = true;
    // The last node to move the point, or kNone.
    ir::NodeId moved_by = kNone;
  };
  using Key = std::tuple<ir::NodeId, bool, Point>;

  Key KeyOf(const Request& request) const;

  // These give nothing while a value that they need is unknown. It is then on top of `pending_`.
  std::optional<Scalar> Need(Request request);
  std::optional<Scalar> Compute(const Request& request);
  std::optional<Scalar> ComputeApply(const ir::Node& node, const Request& request);
  std::optional<Scalar> ComputeShift(const ir::Node& node, const Request& request);
  std::optional<Scalar> ComputeGather(const ir::Node& node, const Request& request);
  std::optional<Scalar> ComputeReduce(const ir::Node& node, const Request& request);
  std::optional<Scalar> ComputeCarry(const ir::Node& node, const Request& request);

  Scalar Read(const Request& request);
  // The entry of the node's table, unless that neighbour is missing.
  std::optional<int64_t> Neighbour(Request request);

  const Call& call_;
  const std::vector<ir::NodeId>& enclosing_scans_;
  const std::map<ir::NodeId, Interval> scan_ranges_;
  const bool check_reads_;
  // Stands in for the call stack, which a long chain of values would overflow.
  std::vector<Request> pending_;
  absl::flat_hash_map<Key, Scalar> known_;
  absl::Status status_;
};

}  // namespace stencild::reference

#endif  // STENCILD_BACKENDS_REFERENCE_EVALUATOR_H_

#include "backends/reference/interpreter.h"

#include <algorithm>
#include <ranges>
#include <utility>
#include <vector>

#include "backends/reference/call.h"
#include "backends/reference/evaluator.h"
#include "backends/reference/scan_ranges.h"
#include "base/status.h"
#include "base/values/access_error.h"

namespace stencild::reference {
namespace {

struct Write {
  void* address;
  Scalar value;
};

std::vector<Scalar> Uniforms(const ir::Program& program, absl::Span<const Argument> arguments) {
  std::vector<Scalar> values;
  for (const ir::Node& node : program.nodes) {
    Scalar& value = values.emplace_back();
    if (!node.uniform) continue;
    if (node.kind == ir::NodeKind::kConstant) {
      value = node.constant();
    } else if (node.kind == ir::NodeKind::kParameter) {
      value = std::get<Scalar>(arguments[node.parameter]);
    } else if (node.kind == ir::NodeKind::kApply) {
      std::vector<Scalar> operands;
      for (const ir::NodeId operand : node.operands) operands.push_back(values[operand]);
      value = Evaluate(node.op, operands, node.type);
    } else {
      const std::vector<DimensionId>& ids = program.signature.parameters[node.parameter].dimensions;
      const Axis& axis = std::get<Array>(arguments[node.parameter])
                             .axes[std::ranges::find(ids, node.dimension) - ids.begin()];
      value = node.kind == ir::NodeKind::kStart ? axis.start : axis.stop();
    }
  }
  return values;
}

class Interpreter {
 public:
  Interpreter(const ir::Program& program, absl::Span<const Argument> arguments, bool check_reads)
      : call_{program, arguments, Uniforms(program, arguments)},
        enclosing_loops_(ir::EnclosingScans(program)),
        check_reads_(check_reads) {}

  absl::Status Run() {
    // For each enclosing `if`, whether the current statement is in the branch that is taken.
    std::vector<bool> taken;
    for (const ir::Statement& statement : call_.program.statements) {
      if (statement.kind == ir::StatementKind::kIf) {
        taken.push_back(call_.uniforms[statement.condition].get<bool>());
      } else if (statement.kind == ir::StatementKind::kElse) {
        taken.back().flip();
      } else if (statement.kind == ir::StatementKind::kEnd) {
        taken.pop_back();
      } else if (std::ranges::count(taken, false) == 0) {
        RETURN_IF_ERROR(Assign(statement));
      }
    }
    return absl::OkStatus();
  }

  void Undo() {
    for (const Write& old : std::views::reverse(overwritten_)) old.value.Store(old.address);
  }

 private:
  absl::Status Assign(const ir::Statement& statement) {
    std::vector<Box> domains;
    for (const ir::Assignment& assignment : statement.assignments) {
      Box& box = domains.emplace_back(call_.program.signature.dimensions.size());
      for (const ir::Range& range : assignment.domain) {
        box[range.dimension] = call_.Range(range.start, range.stop);
      }
    }
    Evaluator evaluator(call_, enclosing_loops_, ScanRanges(call_, statement, domains),
                        check_reads_);

    std::vector<Write> writes;
    for (int i = 0; i < domains.size(); ++i) {
      const ir::Assignment& assignment = statement.assignments[i];
      Point point(domains[i].size());
      const bool is_empty = std::ranges::any_of(domains[i], &Interval::empty);
      if (assignment.reduction) {
        const ScalarType type = call_.parameter(assignment.target).type;
        ASSIGN_OR_RETURN(const Scalar total, is_empty ? ReductionStart(*assignment.reduction, type)
                                                      : Reduce(assignment, 0, point, evaluator));
        writes.push_back({call_.Element(assignment.target, point), Cast(total, type)});
      } else if (!is_empty && !IsIdle(statement, i)) {
        RETURN_IF_ERROR(CheckTarget(assignment, domains[i]));
        RETURN_IF_ERROR(Fill(assignment, 0, point, evaluator, writes));
      }
    }
    for (const auto& [address, value] : writes) {
      overwritten_.push_back({address, Scalar::Load(value.type(), address)});
      value.Store(address);
    }
    return absl::OkStatus();
  }

  // Returns whether assignment `i` assigns a field to itself, and so is skipped. It is not skipped
  // if it undoes an earlier assignment of the same statement.
  bool IsIdle(const ir::Statement& statement, int i) const {
    const ParameterId target = statement.assignments[i].target;
    return std::ranges::all_of(statement.assignments | std::views::take(i + 1),
                               [&](const ir::Assignment& assignment) {
                                 const ir::Node& value = call_.program.nodes[assignment.value];
                                 return assignment.target != target ||
                                        (value.kind == ir::NodeKind::kParameter &&
                                         value.parameter == target && !assignment.reduction);
                               });
  }

  absl::Status CheckTarget(const ir::Assignment& assignment, const Box& domain) const {
    const std::vector<DimensionId>& dimensions = call_.parameter(assignment.target).dimensions;
    for (int axis = 0; axis < dimensions.size(); ++axis) {
      const Interval held = call_.array(assignment.target).axes[axis].interval();
      if (held.Contains(domain[dimensions[axis]])) continue;
      return Blame(WriteOutside(call_.program.signature, assignment.target, dimensions[axis],
                                domain[dimensions[axis]], held),
                   assignment.value);
    }
    return absl::OkStatus();
  }

  // Loops over the domain's ranges from index `depth` on, and appends each result to `writes`.
  // `point` holds the indices for the earlier ranges.
  absl::Status Fill(const ir::Assignment& assignment, int depth, Point& point, Evaluator& evaluator,
                    std::vector<Write>& writes) const {
    if (depth == assignment.domain.size()) {
      ASSIGN_OR_RETURN(const Scalar value, evaluator.Evaluate(assignment.value, point));
      writes.push_back({call_.Element(assignment.target, point), value});
      return absl::OkStatus();
    }
    const ir::Range& range = assignment.domain[depth];
    const Interval indices = call_.Range(range.start, range.stop);
    for (int64_t& i = point[range.dimension] = indices.start; i < indices.stop; ++i) {
      RETURN_IF_ERROR(Fill(assignment, depth + 1, point, evaluator, writes));
    }
    return absl::OkStatus();
  }

  absl::StatusOr<Scalar> Reduce(const ir::Assignment& assignment, int depth, Point& point,
                                Evaluator& evaluator) const {
    if (depth == assignment.domain.size()) return evaluator.Evaluate(assignment.value, point);
    const ir::Range& range = assignment.domain[depth];
    const Interval indices = call_.Range(range.start, range.stop);
    const Operator op = *assignment.reduction;
    Scalar total =
        ReductionIdentity(op, AccumulatorType(op, call_.parameter(assignment.target).type));
    for (int64_t& i = point[range.dimension] = indices.start; i < indices.stop; ++i) {
      ASSIGN_OR_RETURN(const Scalar part, Reduce(assignment, depth + 1, point, evaluator));
      total = Accumulate(op, total, part);
    }
    return total;
  }

  const Call call_;
  const std::vector<ir::NodeId> enclosing_loops_;
  const bool check_reads_;
  std::vector<Write> overwritten_;
};

}  // namespace

absl::Status Interpret(const ir::Program& program, absl::Span<const Argument> arguments,
                       bool check_reads) {
  Interpreter interpreter(program, arguments, check_reads);
  absl::Status status = interpreter.Run();
  if (!status.ok()) interpreter.Undo();
  return status;
}

}  // namespace stencild::reference

#include "ir/text/statement_writer.h"

#include <algorithm>
#include <utility>

#include "base/status.h"
#include "ir/verifier.h"

namespace stencild::ir {

absl::StatusOr<int> StatementWriter::Declare(ScalarType type, DimensionSet dimensions) {
  ASSIGN_OR_RETURN(NodeId zero, builder_.Add(Constant(Scalar::FromBits(type, 0))));
  for (const DimensionId id : dimensions.ids()) {
    ASSIGN_OR_RETURN(zero, builder_.Add(Broadcast(zero, id)));
  }
  locals_.push_back({type, dimensions, zero});
  return static_cast<int>(locals_.size()) - 1;
}

absl::Status StatementWriter::Flush() {
  locals_.clear();
  contents_.clear();
  holders_.clear();
  return merged_.empty() ? absl::OkStatus() : builder_.Assign(std::exchange(merged_, {}));
}

absl::StatusOr<NodeId> StatementWriter::Read(ParameterId parameter) {
  const auto found = contents_.find(parameter);
  if (found != contents_.end()) return found->second;
  return builder_.Add(ir::Read(parameter));
}

std::optional<ParameterId> StatementWriter::FieldHolding(NodeId id) const {
  const auto found = holders_.find(id);
  return found == holders_.end() ? std::nullopt : std::optional(found->second);
}

absl::Status StatementWriter::Assign(std::vector<Write> writes) {
  if (!is_merging()) {
    std::vector<Assignment> assignments;
    for (Write& write : writes) assignments.push_back(std::move(write.assignment));
    return builder_.Assign(std::move(assignments));
  }
  for (auto& [assignment, local] : writes) {
    if (local == kNone) {
      RETURN_IF_ERROR(AssignParameter(std::move(assignment)));
    } else {
      ASSIGN_OR_RETURN(locals_[local].value, Overlay(assignment, locals_[local].value));
    }
  }
  return absl::OkStatus();
}

absl::Status StatementWriter::AssignParameter(Assignment assignment) {
  RETURN_IF_ERROR(builder_.Complete(assignment));
  ASSIGN_OR_RETURN(const NodeId before, Read(assignment.target));
  ASSIGN_OR_RETURN(contents_[assignment.target], Overlay(assignment, before));
  if (assignment.domain.empty()) {
    assignment.value = contents_[assignment.target];
  } else if (!guards_.empty()) {
    // The domain is empty unless the guard holds.
    Range& range = assignment.domain[0];
    ASSIGN_OR_RETURN(const NodeId stop, builder_.Add(CastTo(ScalarType::kI64, range.stop)));
    ASSIGN_OR_RETURN(const NodeId lowest, builder_.Add(Constant(-kUnbounded)));
    ASSIGN_OR_RETURN(range.stop,
                     builder_.Add(Apply(Operator::kSelect, {guards_.back().all, stop, lowest})));
  }
  merged_.push_back(std::move(assignment));
  return absl::OkStatus();
}

absl::StatusOr<NodeId> StatementWriter::Overlay(const Assignment& assignment, NodeId before) {
  NodeId after = assignment.value;
  for (const Range& range : assignment.domain) {
    if (CoversPeriod(range)) continue;
    ASSIGN_OR_RETURN(after,
                     builder_.Add(Concat(range.dimension, range.start, range.stop, after, before)));
  }
  for (const DimensionId id : builder_.node(before).dimensions.ids()) {
    ASSIGN_OR_RETURN(after, builder_.Add(Broadcast(after, id)));
  }
  if (!guards_.empty()) {
    ASSIGN_OR_RETURN(after,
                     builder_.Add(Apply(Operator::kSelect, {guards_.back().all, after, before})));
  }
  if (!assignment.domain.empty() && after != assignment.value) holders_[after] = assignment.target;
  return after;
}

bool StatementWriter::CoversPeriod(const Range& range) const {
  const auto is = [&](NodeId bound, NodeKind kind) {
    return builder_.node(bound).kind == kind && builder_.node(bound).dimension == range.dimension;
  };
  return builder_.signature().dimensions[range.dimension].periodic &&
         is(range.start, NodeKind::kStart) && is(range.stop, NodeKind::kStop);
}

absl::Status StatementWriter::If(NodeId condition) {
  if (!is_merging()) return builder_.If(condition);
  RETURN_IF_ERROR(VerifyCondition(builder_.node(condition)));
  return PushGuard(condition);
}

absl::Status StatementWriter::Else() {
  if (!is_merging()) return builder_.Else();
  ASSIGN_OR_RETURN(const NodeId opposite,
                   builder_.Add(Apply(Operator::kNot, {guards_.back().own})));
  guards_.pop_back();
  return PushGuard(opposite);
}

absl::Status StatementWriter::End() {
  if (!is_merging()) return builder_.End();
  guards_.pop_back();
  return absl::OkStatus();
}

absl::Status StatementWriter::PushGuard(NodeId condition) {
  Guard guard = {condition, condition};
  if (!guards_.empty()) {
    ASSIGN_OR_RETURN(guard.all,
                     builder_.Add(Apply(Operator::kAnd, {guards_.back().all, condition})));
  }
  guards_.push_back(guard);
  return absl::OkStatus();
}

}  // namespace stencild::ir

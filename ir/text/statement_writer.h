// Hands the parser's statements to the builder, and implements local fields.
//
// The IR has no local fields. Instead, all statements from the declaration of one to the end of its
// block are merged into a single statement, in which each assignment defines a new value. The
// compiler then decides which of those values to store.
//
//   Before:  field t: f64[K];   t = a;   t[K = 0:1] = 1;   a = t[K + 1];   b = a + t;
//   After:   let t = concat_where(K = 0:1, 1, a);
//            a = t[K + 1],  b = concat_where(K = start(a, K):stop(a, K), t[K + 1], a) + t;

#ifndef STENCILD_IR_TEXT_STATEMENT_WRITER_H_
#define STENCILD_IR_TEXT_STATEMENT_WRITER_H_

#include <map>
#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "stencild/ir/builder.h"

namespace stencild::ir {

// The methods fail where the builder does. They add nodes at the builder's current location.
class StatementWriter {
 public:
  struct LocalField {
    ScalarType type = ScalarType::kF64;
    DimensionSet dimensions;
    // What it holds now.
    NodeId value = kNone;
  };
  // An assignment to a parameter, or else to the local field with the index `local`.
  struct Write {
    Assignment assignment;
    int local = kNone;
  };

  explicit StatementWriter(Builder& builder) : builder_(builder) {}

  // Declares a local field that holds zeros, and returns its index. Statements are merged from now
  // on, until Flush().
  absl::StatusOr<int> Declare(ScalarType type, DimensionSet dimensions);
  const LocalField& local(int index) const { return locals_[index]; }
  bool is_merging() const { return !locals_.empty(); }
  // Writes the merged statement, and forgets the local fields.
  absl::Status Flush();

  // Returns what a parameter holds after the statements so far.
  absl::StatusOr<NodeId> Read(ParameterId parameter);

  // If the node is what an assignment has left in a part of a field, returns that parameter, or
  // kNone for a local field.
  std::optional<ParameterId> FieldHolding(NodeId id) const;

  // Requires: the ranges of each domain have both bounds.
  absl::Status Assign(std::vector<Write> writes);
  absl::Status If(NodeId condition);
  absl::Status Else();
  absl::Status End();

 private:
  // Returns what a field holds after `assignment`, if it held `before`.
  absl::StatusOr<NodeId> Overlay(const Assignment& assignment, NodeId before);
  bool CoversPeriod(const Range& range) const;
  absl::Status AssignParameter(Assignment assignment);
  absl::Status PushGuard(NodeId condition);

  Builder& builder_;
  std::vector<LocalField> locals_;
  // The assignments of the merged statement, and what they have left in their targets.
  std::vector<Assignment> merged_;
  std::map<ParameterId, NodeId> contents_;
  std::map<NodeId, ParameterId> holders_;
  // For each open `if` within the merged statement, its own condition, and that joined with those
  // of the `if`s around it.
  struct Guard {
    NodeId own = kNone;
    NodeId all = kNone;
  };
  std::vector<Guard> guards_;
};

}  // namespace stencild::ir

#endif  // STENCILD_IR_TEXT_STATEMENT_WRITER_H_

// The builder is the only way to create a Program. The parser and the protobuf reader use it too.
//
// Declare the dimensions and parameters, add nodes with their operands first, and use the nodes in
// statements. Without error handling, `y = x * x` is built like this:
//
//   Builder builder("square");
//   const DimensionId k = *builder.AddDimension({"K", DimensionKind::kVertical});
//   const ParameterId x = *builder.AddParameter({.name = "x", .dimensions = {k}});
//   const ParameterId y = *builder.AddParameter({.name = "y", .dimensions = {k}});
//   const NodeId read = *builder.Add(Read(x));
//   const NodeId square = *builder.Add(Apply(Operator::kMultiply, {read, read}));
//   absl::Status status = builder.Assign({{.target = y, .value = square}});
//   absl::StatusOr<Program> program = std::move(builder).Finish();
//
// Add() checks each node, infers its type, folds constants, and reuses an equal node if there is
// one. Finish() drops unused nodes and puts the rest in canonical order.

#ifndef STENCILD_IR_BUILDER_H_
#define STENCILD_IR_BUILDER_H_

#include <string>
#include <vector>

#include "../ir/program.h"
#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/status/statusor.h"

namespace stencild::ir {

// Each method rejects an ill-formed argument with INVALID_ARGUMENT.
//
// A node is an expression, not a stored value: each statement that uses it evaluates it again, on
// the contents that the fields have when that statement starts. Not thread-safe.
class Builder {
 public:
  explicit Builder(std::string name = "", Signature signature = {});

  // Dimensions and parameters may be added at any time before they are used.
  absl::StatusOr<DimensionId> AddDimension(Dimension dimension);
  absl::StatusOr<ParameterId> AddParameter(Parameter parameter);

  // Sets the source location of the nodes and statements that are added from now on.
  void SetLocation(absl::string_view file, int line, int column);

  // Returns the id of a node with the value of `node`. That may be a simpler node that it folds to,
  // or an equal node that was added since the last statement. Carries and loops are never shared.
  absl::StatusOr<NodeId> Add(Node node);

  // Appends one statement. All its assignments read before any of them writes.
  absl::Status Assign(std::vector<Assignment> assignments);
  absl::Status If(NodeId condition);
  absl::Status Else();
  absl::Status End();

  // Returns the program in canonical form. Its node ids differ from those that Add() returned.
  absl::StatusOr<Program> Finish() &&;

  const Signature& signature() const { return program_.signature; }
  // Requires: Add() returned `id`. The reference is valid until the builder is next changed.
  const Node& node(NodeId id) const { return program_.nodes[id]; }

 private:
  friend class StatementWriter;

  // Fills in the ranges that the domain lacks, and checks the assignment.
  absl::Status Complete(Assignment& assignment);
  absl::StatusOr<NodeId> Fold(const Node& node);
  absl::StatusOr<NodeId> Intern(Node node);
  absl::Status ClaimCarries(Node& loop);
  absl::Status Append(Statement statement);

  Program program_;
  Location location_;
  absl::flat_hash_map<std::string, int> file_ids_;
  // The nodes that were added since the last statement, by hash.
  absl::flat_hash_map<size_t, NodeId> shared_;
  absl::flat_hash_set<NodeId> carries_in_use_;
  // What is known of a `while` within another loop. Each member includes the loops within it.
  struct InnerLoop {
    std::vector<NodeId> outer_carries;
    int depth = 0;
    DimensionSet dimensions;
    // The dimensions along which values that depend on a carry are sliced.
    DimensionSet sliced;
  };
  absl::flat_hash_map<NodeId, InnerLoop> inner_loops_;
  // For each open `if`, whether Else() has been called.
  std::vector<bool> open_ifs_;
  int num_assignments_ = 0;
};

}  // namespace stencild::ir

#endif  // STENCILD_IR_BUILDER_H_

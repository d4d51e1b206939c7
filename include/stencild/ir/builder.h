#ifndef STENCILD_IR_BUILDER_H_
#define STENCILD_IR_BUILDER_H_

#include <string>
#include <vector>

#include "../ir/program.h"
#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/status/statusor.h"

namespace stencild::ir {

// Makes a Program, refusing each ill-formed part with INVALID_ARGUMENT as it is added.
//
// A node is an expression: each statement that uses it evaluates it anew, on what the fields hold
// when that statement starts. Not thread-safe.
class Builder {
 public:
  explicit Builder(std::string name = "", Signature signature = {});

  // Dimensions and parameters may be added at any time before they are used.
  absl::StatusOr<DimensionId> AddDimension(Dimension dimension);
  absl::StatusOr<ParameterId> AddParameter(Parameter parameter);

  // Where the nodes and statements that follow were written.
  void SetLocation(absl::string_view file, int line, int column);

  // Returns a node with the value of `node`. That may be a constant that it folds to, or an equal
  // node added since the last statement. Carries and scans are never shared.
  absl::StatusOr<NodeId> Add(Node node);

  absl::Status Assign(std::vector<Assignment> assignments);
  absl::Status If(NodeId condition);
  absl::Status Else();
  absl::Status End();

  // Node ids in the program differ from those that Add() returned.
  absl::StatusOr<Program> Finish() &&;

  const Signature& signature() const { return program_.signature; }
  // Requires: Add() returned `id`. The reference lasts until the next change.
  const Node& node(NodeId id) const { return program_.nodes[id]; }

 private:
  absl::StatusOr<NodeId> Fold(const Node& node);
  absl::StatusOr<NodeId> Intern(Node node);
  absl::Status ClaimCarries(const Node& scan);
  absl::Status CompleteDomain(Assignment& assignment);
  absl::Status Append(Statement statement);

  Program program_;
  Location location_;
  absl::flat_hash_map<std::string, int> file_ids_;
  // The nodes since the last statement, by their hashes.
  absl::flat_hash_map<size_t, NodeId> shared_;
  absl::flat_hash_set<NodeId> carries_in_use_;
  // For each `if` that is open, whether it has had its `else`.
  std::vector<bool> open_ifs_;
  int num_assignments_ = 0;
};

}  // namespace stencild::ir

#endif  // STENCILD_IR_BUILDER_H_

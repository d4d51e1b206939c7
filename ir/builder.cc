#include "stencild/ir/builder.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "base/status.h"
#include "base/values/arithmetic.h"
#include "ir/canonical.h"
#include "ir/unused_carries.h"
#include "ir/verifier.h"

namespace stencild::ir {
namespace {

// The code generators recurse on this depth.
constexpr int kMostNestedLoops = 16;

}  // namespace

Builder::Builder(std::string name, Signature signature)
    : program_{.name = std::move(name), .signature = std::move(signature)} {}

absl::StatusOr<DimensionId> Builder::AddDimension(Dimension dimension) {
  RETURN_IF_ERROR(program_.signature.Add(std::move(dimension)));
  return static_cast<DimensionId>(signature().dimensions.size()) - 1;
}

absl::StatusOr<ParameterId> Builder::AddParameter(Parameter parameter) {
  RETURN_IF_ERROR(program_.signature.Add(std::move(parameter)));
  return static_cast<ParameterId>(signature().parameters.size()) - 1;
}

void Builder::SetLocation(absl::string_view file, int line, int column) {
  const auto [entry, added] = file_ids_.try_emplace(file, program_.files.size());
  if (added) program_.files.emplace_back(file);
  location_ = {entry->second, line, column};
}

absl::StatusOr<NodeId> Builder::Add(Node node) {
  RETURN_IF_ERROR(InferType(program_, node));
  if (node.IsLoop()) RETURN_IF_ERROR(ClaimCarries(node));
  ASSIGN_OR_RETURN(const NodeId folded, Fold(node));
  return folded != kNone ? folded : Intern(std::move(node));
}

// Returns a simpler node with the same value, or kNone.
absl::StatusOr<NodeId> Builder::Fold(const Node& node) {
  const auto operand = [&](int i) -> const Node& { return program_.nodes[node.operands[i]]; };
  const auto is_constant = [&](NodeId id) { return this->node(id).kind == NodeKind::kConstant; };

  if (node.Is(Operator::kCast) && operand(0).type == node.type) return node.operands[0];
  if (node.Is(Operator::kSelect) && is_constant(node.operands[0])) {
    NodeId chosen = node.operands[operand(0).constant().get<bool>() ? 1 : 2];
    for (const DimensionId dimension : node.dimensions.ids()) {
      ASSIGN_OR_RETURN(chosen, Add(Broadcast(chosen, dimension)));
    }
    return chosen;
  }
  // Math library calls are not folded. Their results vary, so equal programs could get different
  // keys on two machines.
  if (node.kind == NodeKind::kApply && !IsTranscendental(node.op, node.type) &&
      std::ranges::all_of(node.operands, is_constant)) {
    absl::InlinedVector<Scalar, 3> values;
    for (const NodeId id : node.operands) values.push_back(this->node(id).constant());
    return Add(Constant(Evaluate(node.op, values, node.type)));
  }
  if (node.kind == NodeKind::kBroadcast && operand(0).dimensions == node.dimensions) {
    return node.operands[0];
  }
  if (node.kind == NodeKind::kSlice && !node.index && is_constant(node.operands[1])) {
    return Add(Slice(node.operands[0], node.dimension, ToIndex(operand(1).constant())));
  }
  if (node.kind != NodeKind::kShift) return kNone;

  // Normalise a shift to have either a constant offset or a non-constant distance, never both.
  const DimensionId source = node.source_dimension;
  if (node.operands.size() == 1) {
    return node.index == 0 && node.dimension == source ? node.operands[0] : kNone;
  }
  if (is_constant(node.operands[1])) {
    const int64_t distance = std::clamp(ToIndex(operand(1).constant()), -kUnbounded, kUnbounded);
    return Add(Shift(node.operands[0], node.dimension, source, *node.index + distance));
  }
  if (node.index == 0) return kNone;
  ASSIGN_OR_RETURN(const NodeId moved, Add(Shift(node.operands[0], source, source, *node.index)));
  return Add(Shift(moved, node.dimension, source, 0, node.operands[1]));
}

absl::StatusOr<NodeId> Builder::Intern(Node node) {
  const auto id = static_cast<NodeId>(program_.nodes.size());
  if (id == kMaxNodes) return Invalid("a program may have at most ", kMaxNodes, " nodes");
  if (const NodeId equal = Share(node, program_.nodes, shared_); equal != id) return equal;
  program_.nodes.push_back(std::move(node));
  program_.locations.push_back(location_);
  return id;
}

// Checks that no other loop has the carries of `loop`, and finds out whether it lies within another
// loop, whose carries it uses. Only a `while` may.
absl::Status Builder::ClaimCarries(Node& loop) {
  absl::flat_hash_set<NodeId> own;
  std::vector<NodeId> initial_values;
  for (const NodeId carry : loop.carries()) {
    if (carries_in_use_.contains(carry) || !own.insert(carry).second) {
      return Invalid("a carry belongs to one scan, and only once");
    }
    initial_values.push_back(node(carry).operands[0]);
  }
  InnerLoop found = {.depth = 1, .dimensions = loop.dimensions};
  absl::flat_hash_set<NodeId> seen;
  const auto find_outer_carries = [&](std::vector<NodeId> pending) {
    while (!pending.empty()) {
      const NodeId id = pending.back();
      pending.pop_back();
      if (!node(id).carried || !seen.insert(id).second) continue;
      if (node(id).kind == NodeKind::kCarry) {
        found.outer_carries.push_back(id);
      } else if (const auto inner = inner_loops_.find(id); inner != inner_loops_.end()) {
        std::ranges::copy(inner->second.outer_carries, std::back_inserter(pending));
        found.depth = std::max(found.depth, inner->second.depth + 1);
        found.dimensions = found.dimensions | inner->second.dimensions;
        found.sliced = found.sliced | inner->second.sliced;
      } else {
        if (node(id).kind == NodeKind::kSlice && node(node(id).operands[0]).carried) {
          found.sliced = found.sliced.With(node(id).dimension);
        }
        std::ranges::copy(node(id).operands, std::back_inserter(pending));
      }
    }
  };
  find_outer_carries(initial_values);
  seen.insert(own.begin(), own.end());
  find_outer_carries({loop.operands.begin(), loop.operands.end()});

  for (const NodeId carry : found.outer_carries) {
    if (loop.IsScan()) return Invalid("a scan can use only its own carries");
    if (own.contains(carry) || carries_in_use_.contains(carry)) {
      return Invalid("a carry of a 'while' is used outside that loop");
    }
  }
  if (!(found.sliced & found.dimensions).empty()) {
    return Invalid("a value that depends on a loop's carry can only be used pointwise");
  }
  if (found.depth > kMostNestedLoops) {
    return Invalid("loops may nest at most ", kMostNestedLoops, " deep");
  }
  carries_in_use_.insert(own.begin(), own.end());
  loop.carried = !found.outer_carries.empty();
  if (loop.carried) inner_loops_[static_cast<NodeId>(program_.nodes.size())] = std::move(found);
  return absl::OkStatus();
}

absl::Status Builder::Complete(Assignment& assignment) {
  if (!signature().HasParameter(assignment.target)) {
    return Invalid("there is no parameter ", assignment.target);
  }
  const Parameter& target = signature().parameters[assignment.target];
  if (target.kind != ParameterKind::kField) {
    return Invalid("only a field can be assigned, and '", target.name, "' is not one");
  }
  std::vector<Range>& domain = assignment.domain;
  for (const DimensionId dimension : target.dimensions) {
    if (std::ranges::find(domain, dimension, &Range::dimension) != domain.end()) continue;
    ASSIGN_OR_RETURN(const NodeId start, Add(Start(assignment.target, dimension)));
    ASSIGN_OR_RETURN(const NodeId stop, Add(Stop(assignment.target, dimension)));
    domain.push_back({dimension, start, stop});
  }
  std::ranges::sort(domain, {}, &Range::dimension);
  return Verify(program_, assignment);
}

absl::Status Builder::Assign(std::vector<Assignment> assignments) {
  if (assignments.empty()) return Invalid("a statement needs at least one assignment");
  for (Assignment& assignment : assignments) RETURN_IF_ERROR(Complete(assignment));
  return Append({.assignments = std::move(assignments)});
}

absl::Status Builder::If(NodeId condition) {
  RETURN_IF_ERROR(VerifyCondition(program_, condition));
  open_ifs_.push_back(false);
  return Append({.kind = StatementKind::kIf, .condition = condition});
}

absl::Status Builder::Else() {
  if (open_ifs_.empty() || open_ifs_.back()) return Invalid("this 'else' has no 'if'");
  open_ifs_.back() = true;
  return Append({.kind = StatementKind::kElse});
}

absl::Status Builder::End() {
  if (open_ifs_.empty()) return Invalid("this 'end' has no 'if'");
  open_ifs_.pop_back();
  return Append({.kind = StatementKind::kEnd});
}

absl::Status Builder::Append(Statement statement) {
  num_assignments_ += std::max(1, static_cast<int>(statement.assignments.size()));
  if (num_assignments_ > kMaxAssignments) {
    return Invalid("a program may have at most ", kMaxAssignments, " assignments and branches");
  }
  statement.location = location_;
  program_.statements.push_back(std::move(statement));
  shared_.clear();
  return absl::OkStatus();
}

absl::StatusOr<Program> Builder::Finish() && {
  if (!open_ifs_.empty()) return Invalid("an 'if' has no end");
  RETURN_IF_ERROR(VerifyPeriods(program_));
  DropUnusedCarries(program_);
  return Canonicalize(program_);
}

}  // namespace stencild::ir

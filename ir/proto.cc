#include "ir/proto.h"

#include <utility>
#include <vector>

#include "base/status.h"
#include "base/text.h"
#include "proto/conversions.h"
#include "stencild/ir/builder.h"

namespace stencild::ir {
namespace {

static_assert(static_cast<int>(NodeKind::kRangedReduce) == v1::Node::Kind_MAX);

void Write(const Node& node, v1::Node& message) {
  message.set_kind(static_cast<v1::Node::Kind>(node.kind));
  message.mutable_operands()->Add(node.operands.begin(), node.operands.end());
  message.set_type(stencild::ToProto(node.type));
  if (node.kind == NodeKind::kApply || node.kind == NodeKind::kReduce ||
      node.kind == NodeKind::kRangedReduce) {
    message.set_op(stencild::ToProto(node.op));
  }
  if (node.parameter != kNone) message.set_parameter(node.parameter);
  if (node.dimension != kNone) message.set_dimension(node.dimension);
  if (node.source_dimension != kNone) message.set_source_dimension(node.source_dimension);
  if (node.index) message.set_index(*node.index);
  message.set_bits(node.bits);
  message.set_backward(node.backward);
}

void Write(const Assignment& assignment, v1::Assignment& message) {
  message.set_target(assignment.target);
  message.set_value(assignment.value);
  for (const Range& range : assignment.domain) {
    v1::Range& entry = *message.add_domain();
    entry.set_dimension(range.dimension);
    entry.set_start(range.start);
    entry.set_stop(range.stop);
  }
  if (assignment.reduction) message.set_reduction(stencild::ToProto(*assignment.reduction));
}

void Write(const Location& location, v1::Location& message) {
  message.set_file(location.file);
  message.set_line(location.line);
  message.set_column(location.column);
}

void Write(const Statement& statement, v1::Statement& message) {
  if (statement.location.line != 0) Write(statement.location, *message.mutable_location());
  switch (statement.kind) {
    case StatementKind::kAssign:
      for (const Assignment& assignment : statement.assignments) {
        Write(assignment, *message.mutable_assign()->add_assignments());
      }
      break;
    case StatementKind::kIf:
      message.mutable_begin_if()->set_condition(statement.condition);
      break;
    case StatementKind::kElse:
      message.mutable_begin_else();
      break;
    case StatementKind::kEnd:
      message.mutable_end();
      break;
  }
}

// Copies only the fields of `message` that its kind uses, so that no other field can affect the
// cache key.
absl::StatusOr<Node> Decode(const v1::Node& message, absl::Span<const NodeId> operands) {
  using enum NodeKind;
  const auto kind = static_cast<NodeKind>(message.kind());
  const auto is = [&](auto... kinds) { return ((kind == kinds) || ...); };
  if (kind < kConstant || kind > kRangedReduce) return Invalid("its kind is missing or unknown");

  Node node{.kind = kind, .operands = {operands.begin(), operands.end()}};
  if (is(kApply, kReduce, kRangedReduce)) {
    ASSIGN_OR_RETURN(node.op, stencild::FromProto(message.op()));
  }
  if (is(kConstant, kIndex) || node.Is(Operator::kCast)) {
    ASSIGN_OR_RETURN(node.type, stencild::FromProto(message.type()));
  }
  if (is(kParameter, kStart, kStop, kGather, kHasNeighbour, kReduce) && message.has_parameter()) {
    node.parameter = message.parameter();
  }
  if (is(kIndex, kStart, kStop, kShift, kSlice, kBroadcast, kConcat, kReduce, kScan, kRangedScan) &&
      message.has_dimension()) {
    node.dimension = message.dimension();
  }
  const bool may_have_index = is(kGather, kHasNeighbour) || (is(kSlice) && operands.size() == 1);
  if (is(kShift, kScanResult) || (may_have_index && message.has_index())) {
    node.index = message.index();
  }
  if (is(kShift)) {
    node.source_dimension =
        message.has_source_dimension() ? message.source_dimension() : node.dimension;
  }
  if (is(kConstant, kRangedReduce)) node.bits = message.bits();
  if (is(kScan, kRangedScan)) node.backward = message.backward();
  return node;
}

// Reads a message by adding its nodes and statements to a Builder.
class Reader {
 public:
  Reader(const v1::Program& message, Signature signature)
      : message_(message), builder_(message.name(), std::move(signature)) {}

  absl::StatusOr<Program> Read() && {
    for (int i = 0; i < message_.nodes_size(); ++i) {
      if (const absl::Status status = ReadNode(i); !status.ok()) {
        return Annotate(status, absl::StrCat("node ", i));
      }
    }
    for (int i = 0; i < message_.statements_size(); ++i) {
      if (const absl::Status status = ReadStatement(message_.statements(i)); !status.ok()) {
        return Annotate(status, absl::StrCat("statement ", i));
      }
    }
    return std::move(builder_).Finish();
  }

 private:
  absl::StatusOr<NodeId> Resolve(int id) const {
    if (id >= 0 && id < ids_.size()) return ids_[id];
    if (id < 0 || id >= message_.nodes_size()) {
      return Invalid("it uses node ", id, ", but the program has ", message_.nodes_size(),
                     " nodes");
    }
    return Invalid("it uses node ", id, ", which is not an earlier one and so may form a cycle");
  }

  absl::Status ReadLocation(const v1::Location& location) {
    const bool known = location.file() >= 0 && location.file() < message_.files_size();
    if (!known && location.line() != 0) return Invalid("there is no file ", location.file());
    builder_.SetLocation(known ? message_.files(location.file()) : absl::string_view(),
                         location.line(), location.column());
    return absl::OkStatus();
  }

  absl::Status ReadNode(int i) {
    if (!message_.locations().empty()) RETURN_IF_ERROR(ReadLocation(message_.locations(i)));
    std::vector<NodeId> operands;
    for (const int operand : message_.nodes(i).operands()) {
      ASSIGN_OR_RETURN(operands.emplace_back(), Resolve(operand));
    }
    ASSIGN_OR_RETURN(Node node, Decode(message_.nodes(i), operands));
    ASSIGN_OR_RETURN(const NodeId id, builder_.Add(std::move(node)));
    ids_.push_back(id);
    return absl::OkStatus();
  }

  absl::StatusOr<Assignment> ReadAssignment(const v1::Assignment& message) const {
    Assignment assignment{.target = message.target()};
    ASSIGN_OR_RETURN(assignment.value, Resolve(message.value()));
    for (const v1::Range& range : message.domain()) {
      ASSIGN_OR_RETURN(const NodeId start, Resolve(range.start()));
      ASSIGN_OR_RETURN(const NodeId stop, Resolve(range.stop()));
      assignment.domain.push_back({range.dimension(), start, stop});
    }
    if (message.reduction() != v1::OPERATOR_UNSPECIFIED) {
      ASSIGN_OR_RETURN(assignment.reduction, stencild::FromProto(message.reduction()));
    }
    return assignment;
  }

  absl::Status ReadStatement(const v1::Statement& message) {
    RETURN_IF_ERROR(ReadLocation(message.location()));
    if (message.has_begin_else()) return builder_.Else();
    if (message.has_end()) return builder_.End();
    if (message.has_begin_if()) {
      ASSIGN_OR_RETURN(const NodeId condition, Resolve(message.begin_if().condition()));
      return builder_.If(condition);
    }
    if (!message.has_assign()) return Invalid("its kind is missing or unknown");
    std::vector<Assignment> assignments;
    for (const v1::Assignment& assignment : message.assign().assignments()) {
      ASSIGN_OR_RETURN(assignments.emplace_back(), ReadAssignment(assignment));
    }
    return builder_.Assign(std::move(assignments));
  }

  const v1::Program& message_;
  Builder builder_;
  // Maps the index of each node that has been read from the message to its id in the builder.
  std::vector<NodeId> ids_;
};

}  // namespace

v1::Program ToProto(const Program& program) {
  v1::Program message;
  message.set_name(ToUtf8(program.name));
  *message.mutable_signature() = stencild::ToProto(program.signature);
  for (const Node& node : program.nodes) Write(node, *message.add_nodes());
  for (const Statement& statement : program.statements) Write(statement, *message.add_statements());
  for (const std::string& file : program.files) message.add_files(ToUtf8(file));
  for (const Location& location : program.locations) Write(location, *message.add_locations());
  return message;
}

absl::StatusOr<Program> FromProto(const v1::Program& message) {
  if (message.nodes_size() > kMaxNodes) {
    return Invalid("a program may have at most ", kMaxNodes, " nodes, not ", message.nodes_size());
  }
  if (!message.has_signature()) return Invalid("the program has no signature");
  if (message.statements().empty() && !message.nodes().empty()) {
    return Invalid("the program has nodes but no statement; was it cut short?");
  }
  if (!message.locations().empty() && message.locations_size() != message.nodes_size()) {
    return Invalid("the program has ", message.nodes_size(), " nodes but ",
                   message.locations_size(), " locations");
  }
  ASSIGN_OR_RETURN(Signature signature, stencild::FromProto(message.signature()));
  return Reader(message, std::move(signature)).Read();
}

}  // namespace stencild::ir

#include "ir/canonical.h"

#include <ranges>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/hash/hash.h"
#include "base/status.h"

namespace stencild::ir {
namespace {

// Copies the nodes of one statement.
class Copier {
 public:
  Copier(const Program& from, Program& to) : from_(from), to_(to) {}

  // Copies `root` and everything that it depends on, and sets `root` to the id of the copy.
  void Copy(NodeId& root) {
    std::vector<NodeId> pending = {root};
    while (!pending.empty()) {
      const NodeId id = pending.back();
      const size_t before = pending.size();
      for (const NodeId operand : std::views::reverse(from_.nodes[id].operands)) {
        if (!copies_.contains(operand)) pending.push_back(operand);
      }
      if (pending.size() > before) continue;
      if (!copies_.contains(id)) CopyOne(id);
      pending.pop_back();
    }
    root = copies_.at(root);
  }

 private:
  void CopyOne(NodeId id) {
    Node node = from_.nodes[id];
    for (NodeId& operand : node.operands) operand = copies_.at(operand);
    const auto next = static_cast<NodeId>(to_.nodes.size());
    const NodeId copy = Share(node, to_.nodes, shared_);
    copies_[id] = copy;
    if (copy != next) return;
    to_.nodes.push_back(std::move(node));
    to_.locations.push_back(from_.locations[id]);
  }

  const Program& from_;
  Program& to_;
  absl::flat_hash_map<NodeId, NodeId> copies_;
  absl::flat_hash_map<size_t, NodeId> shared_;
};

// Writes every number as eight bytes, and the length before every sequence.
class Encoder {
 public:
  template <typename... Parts>
  void Write(const Parts&... parts) {
    (Put(parts), ...);
  }

  std::string Finish() && { return std::move(bytes_); }

 private:
  template <typename T>
    requires std::is_integral_v<T> || std::is_enum_v<T>
  void Put(T value) {
    const auto word = static_cast<int64_t>(value);
    bytes_.append(reinterpret_cast<const char*>(&word), sizeof(word));
  }
  template <typename T>
  void Put(const std::optional<T>& value) {
    Write(value.has_value(), value.value_or(T{}));
  }
  template <std::ranges::sized_range Items>
  void Put(const Items& items) {
    Put(items.size());
    for (const auto& item : items) Put(item);
  }
  void Put(const std::string& text) {
    Put(text.size());
    bytes_ += text;
  }
  void Put(const Dimension& x) { Write(x.name, x.kind, x.size, x.periodic); }
  void Put(const Parameter& x) {
    Write(x.name, x.kind, x.type, x.dimensions, x.target, x.skip_value);
  }
  void Put(const Node& x) {
    Write(x.kind, x.operands, x.type, x.op, x.parameter, x.dimension, x.source_dimension, x.index,
          x.bits, x.backward);
  }
  void Put(const Range& x) { Write(x.dimension, x.start, x.stop); }
  void Put(const Assignment& x) { Write(x.target, x.value, x.domain, x.reduction); }
  void Put(const Statement& x) { Write(x.kind, x.assignments, x.condition); }

  std::string bytes_;
};

}  // namespace

NodeId Share(const Node& node, const std::vector<Node>& nodes,
             absl::flat_hash_map<size_t, NodeId>& shared) {
  const auto next = static_cast<NodeId>(nodes.size());
  if (node.kind == NodeKind::kCarry || node.IsLoop()) return next;
  // On a hash collision, probe the following hash values.
  for (size_t hash = absl::HashOf(node);; ++hash) {
    const NodeId found = shared.try_emplace(hash, next).first->second;
    if (found == next || nodes[found] == node) return found;
  }
}

absl::StatusOr<Program> Canonicalize(const Program& program) {
  Program result{.name = program.name,
                 .signature = program.signature,
                 .statements = program.statements,
                 .files = program.files};
  for (Statement& statement : result.statements) {
    Copier copier(program, result);
    statement.first_node = static_cast<NodeId>(result.nodes.size());
    if (statement.kind == StatementKind::kIf) copier.Copy(statement.condition);
    for (Assignment& assignment : statement.assignments) {
      for (Range& range : assignment.domain) {
        copier.Copy(range.start);
        copier.Copy(range.stop);
      }
      copier.Copy(assignment.value);
    }
    statement.end_node = static_cast<NodeId>(result.nodes.size());
    if (statement.end_node > kMaxNodes) {
      return Invalid("a program may have at most ", kMaxNodes,
                     " nodes, where each counts once for every statement that uses it");
    }
  }
  return result;
}

std::string Encode(const Program& program) {
  Encoder encoder;
  encoder.Write(program.signature.dimensions, program.signature.parameters, program.nodes,
                program.statements);
  return std::move(encoder).Finish();
}

}  // namespace stencild::ir

// How a statement is scheduled:
//
// 1. Assignments with the same domain become one task. Each assigned value then has one use: in
// that task, at the task's own point.
//
// 2. The nodes are visited from the last to the first, so all consumers of a node come before it. A
// node passes each of its uses on to its operands, and a shift, gather or slice moves the use to
// another point. The number of different uses is how often the node would be computed if it were
// not stored.
//
// 3. ReasonToStore() compares the cost of those repeats with the cost of a temporary. If the node
// is stored, it joins a task, and its uses are replaced by a single one at that task's own point.
// So the repeats do not multiply further down the graph.
//
// 4. RankFor() gives that task a rank that makes it run before all its consumers. Finally the tasks
// are sorted by rank.
//
// For `out = x[I - 1] + x[I + 1]` with `x = exp(log(y))`:
//
//   Node       Uses                                   Decision
//   the sum    (task A, I)                            one use, so it is not stored
//   x          (task A, I - 1) and (task A, I + 1)    costly, so it is stored by a new task B
//   log(y)     (task B, I)                            one use, so it is not stored
//
// If the machine runs column groups, a temporary that is read only in its own or nearby columns
// stays in the cache and costs less, and temporaries of equal rank share a task. Otherwise each
// temporary gets a task of its own.

#include "compiler/graph/schedule.h"

#include <algorithm>
#include <compare>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "compiler/graph/costs.h"
#include "compiler/graph/field_sets.h"

namespace stencild::compiler {
namespace {

using ir::DimensionSet;
using ir::Node;
using ir::NodeId;
using ir::NodeKind;
using Buffer = v1::Plan::Buffer;

// On a CPU, each gather is one more memory stream to locate, test and prefetch in every column.
constexpr int kCostOfAGather = 16;

// The cost of a temporary that stays within a tile, and of one that also needs a halo around the
// tile. All costs count simple instructions.
constexpr int kCostInTile = 16;
constexpr int kCostWithHalo = 48;

// A value without horizontal dimensions is stored if it costs this much, so that it is not computed
// again for every column.
constexpr int kCostOfEveryColumn = 8;

// A node keeps at most this many uses, since more would change no decision.
constexpr size_t kMostUses = 2 * size_t{Fusion().temporary_cost};

// RepeatsCostAtMost() gives up after this many, which keeps the scheduler's time linear.
constexpr size_t kMostCountedUses = 512;

// A task of higher rank runs earlier. The assignments have the lowest rank.
struct Rank {
  // A task is in a higher phase than a consumer that reads it from outside the tile. So the tasks
  // of one phase can be in one column group.
  int phase = 0;
  // Within a phase, a task has a greater depth than its consumers.
  int depth = 0;

  auto operator<=>(const Rank&) const = default;
};

// One evaluation of a value: the task that needs it, and the path from that task's own point to the
// point at which it is needed. Each path is reduced to a hash, in which zero is the own point. The
// hashes of constant shifts add up, so shifts that cancel lead to the same use.
struct Use {
  Rank rank;
  int task = 0;
  // The horizontal path through tables, dynamic offsets and slices.
  uint64_t indirect = 0;
  // The horizontal path through constant shifts.
  uint64_t shifted = 0;
  // The vertical path, of either kind.
  uint64_t vertical = 0;

  auto operator<=>(const Use&) const = default;
};

// The SplitMix64 finaliser. Abseil's hashes differ between processes, and schedules must not.
uint64_t Mix(uint64_t a, uint64_t b) {
  uint64_t x = (a + 1) * 0x9E3779B97F4A7C15 + b;
  x = (x ^ (x >> 30)) * 0xBF58476D1CE4E5B9;
  x = (x ^ (x >> 27)) * 0x94D049BB133111EB;
  return x ^ (x >> 31);
}

// Whether a task that stores `node` can store other values too.
bool SharesTasks(const Node& node) {
  return !node.IsLoop() && node.kind != NodeKind::kRangedReduce;
}

class Scheduler {
 public:
  Scheduler(const ir::Program& program, const Domains& domains, const FusedProducts& products,
            const Tuning& tuning, const Machine& machine, bool levels_are_contiguous)
      : program_(program),
        domains_(domains),
        products_(products),
        tuning_(tuning),
        has_column_groups_(machine.runs_column_groups),
        stores_scan_inputs_(machine.strided_scan_loads_are_slow && levels_are_contiguous),
        horizontal_(ir::DimensionsOfKind(program.signature, DimensionKind::kHorizontal)),
        vertical_(ir::DimensionsOfKind(program.signature, DimensionKind::kVertical)),
        costs_(Costs(program, machine.runs_column_groups ? kCostOfAGather : 1, kCostWithHalo)),
        calls_math_(CallsMath(program)),
        loads_several_(LoadsSeveral(program)),
        fields_(program, domains),
        feeds_scan_(program.nodes.size()) {}

  std::vector<Task> Run(int statement_id, const Fusion& fusion) {
    const ir::Statement& statement = program_.statements[statement_id];
    fusion_ = fusion;
    pending_.clear();
    open_tasks_.clear();
    for (Task& task : TasksForAssignments(statement, domains_.statements[statement_id])) {
      for (const int i : task.assignments) {
        Visit(statement.assignments[i].value, {.task = static_cast<int>(pending_.size())});
      }
      const DimensionSet dimensions = statement.assignments[task.assignments[0]].dimensions();
      pending_.push_back(
          {std::move(task), {dimensions, {}, uint64_t{1} << (pending_.size() % 64)}});
    }

    // Every consumer comes before its operands, so a node's uses are complete when it is reached.
    for (NodeId id = statement.end_node - 1; id >= statement.first_node; --id) {
      auto entry = uses_.extract(id);
      if (entry.empty()) continue;
      std::set<Use>& uses = entry.mapped();
      if (const std::optional<Buffer::Reason> reason = ReasonToStore(id, uses)) {
        uses = {Store({id, *reason}, uses)};
      }
      for (const Use& use : uses) VisitOperands(id, use);
    }

    std::multimap<Rank, Task, std::greater<>> in_order;
    for (PendingTask& pending : pending_) {
      std::ranges::reverse(pending.task.temporaries);
      in_order.emplace(pending.key.rank, std::move(pending.task));
    }
    std::vector<Task> tasks;
    for (auto& [rank, task] : in_order) tasks.push_back(std::move(task));
    return tasks;
  }

 private:
  // Temporaries with equal keys share a task, and are all computed wherever one is needed.
  struct Key {
    DimensionSet dimensions;
    Rank rank;
    // One bit for each task of assignments that needs the temporary. Temporaries for different
    // tasks are kept apart, because the domains of those may be far from each other.
    uint64_t serves = 0;

    auto operator<=>(const Key&) const = default;
  };
  struct PendingTask {
    Task task;
    Key key;
    FieldSets::Set fields;
  };

  // Puts assignments with equal domains into one task, until that task is full. Each reduction gets
  // a task of its own.
  std::vector<Task> TasksForAssignments(const ir::Statement& statement,
                                        const Domains::OfStatement& domains) const {
    std::vector<Task> tasks;
    absl::flat_hash_map<RegionId, size_t> task_of;
    std::map<size_t, FieldSets::Set> fields;
    for (int i = 0; i < statement.assignments.size(); ++i) {
      size_t task = tasks.size();
      if (!statement.assignments[i].reduction) {
        task = task_of.try_emplace(domains.assignments[i], task).first->second;
      }
      if (task == tasks.size()) tasks.emplace_back();
      tasks[task].assignments.push_back(i);
      if (!fields_.AddTo(fields[task], statement.assignments[i].value) ||
          tasks[task].assignments.size() == fusion_.most_assignments) {
        task_of.erase(domains.assignments[i]);
      }
    }
    return tasks;
  }

  // Whether `id`, if it were stored, would be loaded at `use` from outside the tile.
  bool LeavesTile(NodeId id, const Use& use) const {
    return use.indirect != 0 || (program_.nodes[id].dimensions & horizontal_) !=
                                    (pending_[use.task].key.dimensions & horizontal_);
  }

  // Returns why the node should be stored, or nothing if it should be computed at each use.
  std::optional<Buffer::Reason> ReasonToStore(NodeId id, const std::set<Use>& uses) const {
    const Node& node = program_.nodes[id];
    if (node.IsScan()) return Buffer::SCAN_RESULT;
    if (node.IsLoop() && !node.carried) return Buffer::WHILE_RESULT;
    if (node.kind == NodeKind::kRangedReduce) return Buffer::REDUCED;
    const Domains::OfNode& domain = domains_.nodes[id];
    // A value that depends on a carry exists only inside its scan, a fused product exists only
    // inside its sum, and an unbounded value fits no buffer.
    if (node.carried || products_[id] || !domain.IsBounded()) return std::nullopt;
    if (fields_.IsCut(id)) return Buffer::MANY_FIELDS;
    const auto any = [&](auto predicate) { return std::ranges::any_of(uses, predicate); };
    const bool leaves_tile = any([&](const Use& use) { return LeavesTile(id, use); });
    const bool is_shifted = any([](const Use& use) { return use.shifted != 0; });

    // If a value is read through a dynamic offset, its temporary covers all that could be read, and
    // not only what is read. So it always has the full cost.
    const bool is_direct = domain.unbounded.empty();
    int cost_of_storing = fusion_.temporary_cost;
    if (has_column_groups_ && is_direct) {
      if (!leaves_tile) cost_of_storing = is_shifted ? kCostWithHalo : kCostInTile;
      const bool has_columns = !(node.dimensions & horizontal_).empty();
      if (leaves_tile && !has_columns && costs_[id].instructions >= kCostOfEveryColumn &&
          !(node.dimensions & vertical_).empty()) {
        return Buffer::SHARED;
      }
      // A math function that lacks one of its consumer's dimensions is stored too. A backend would
      // hoist it only out of the innermost loops, and would then compute it without vectors.
      const auto has_more_loops = [&](const Use& use) {
        return !(pending_[use.task].key.dimensions - node.dimensions).empty();
      };
      if (calls_math_[id] && !node.dimensions.empty() &&
          !any([](const Use& use) { return use.indirect != 0; }) && any(has_more_loops)) {
        return Buffer::SHARED;
      }
    }
    cost_of_storing = ScaledBy(cost_of_storing, tuning_.fusion);
    if (stores_scan_inputs_ && is_direct && feeds_scan_[id] && loads_several_[id])
      return Buffer::SCAN_INPUT;
    // Storing saves all computations but one. It costs the store, and a load for each use.
    const int64_t count = std::ssize(uses);
    if ((count - 1) * costs_[id].instructions <= cost_of_storing + count) return std::nullopt;
    // That overstates the repeats. The costs of a CPU's gathers are tuned to the overstatement.
    if (!(has_column_groups_ && leaves_tile) &&
        RepeatsCostAtMost(id, uses, cost_of_storing + count)) {
      return std::nullopt;
    }
    if (any([](const Use& use) { return use.indirect != 0; })) return Buffer::GATHERED;
    return is_shifted ? Buffer::SHIFTED : Buffer::SHARED;
  }

  // Counts the cost of the node's uses after the first, without the work that they share with each
  // other. Of a concat_where, it counts only the costlier side, since a point needs just one.
  bool RepeatsCostAtMost(NodeId id, const std::set<Use>& uses, int64_t limit) const {
    std::set<std::pair<NodeId, Use>> seen;
    for (const Use& own : uses) {
      for (std::vector pending = {std::pair(id, own)}; !pending.empty();) {
        const auto [next, use] = pending.back();
        pending.pop_back();
        const Node& node = program_.nodes[next];
        if (costs_[next].instructions == 0 || !seen.emplace(next, Normalised(node, use)).second)
          continue;
        const bool is_loaded = next != id && costs_[next].is_likely_stored;
        if (own != *uses.begin()) {
          limit -= is_loaded ? 1 : OwnCost(node, has_column_groups_ ? kCostOfAGather : 1);
        }
        if (is_loaded && limit >= 0) continue;
        if (limit < 0 || seen.size() > kMostCountedUses || node.kind == NodeKind::kReduce) {
          return false;
        }
        if (node.kind == NodeKind::kConcat) {
          const bool is_outside =
              costs_[node.operands[1]].instructions > costs_[node.operands[0]].instructions;
          pending.emplace_back(node.operands[is_outside ? 1 : 0], use);
        } else {
          ForEachOperand(node, use, [&](NodeId x, Use at) { pending.emplace_back(x, at); });
        }
      }
    }
    return true;
  }

  // Returns the lowest rank at which the node is stored in time for all of `uses`.
  Rank RankFor(NodeId id, const std::set<Use>& uses, uint64_t serves) const {
    if (!has_column_groups_) return {.phase = static_cast<int>(pending_.size())};
    const Node& node = program_.nodes[id];
    Rank rank;
    for (const Use& use : uses) {
      // A task that stores other values can store one more that it has in a register.
      const auto open = open_tasks_.find({node.dimensions, use.rank, serves});
      const bool in_register =
          SharesTasks(node) && open != open_tasks_.end() && use == Use{use.rank, open->second};
      rank = std::max(rank, LeavesTile(id, use) ? Rank{use.rank.phase + 1, 0}
                            : in_register       ? use.rank
                                                : Rank{use.rank.phase, use.rank.depth + 1});
    }
    return rank;
  }

  // Adds `temporary` to a new or an existing task, and returns the use at that task's own point.
  Use Store(const Temporary& temporary, const std::set<Use>& uses) {
    const Node& node = program_.nodes[temporary.node];
    Key key{node.dimensions};
    // The task of a reduction loops over the dimensions of its terms.
    if (node.kind == NodeKind::kRangedReduce) {
      key.dimensions = key.dimensions | DimensionSet::FromBits(node.bits);
    }
    for (const Use& use : uses) key.serves |= pending_[use.task].key.serves;
    key.rank = RankFor(temporary.node, uses, key.serves);
    Use own{key.rank, static_cast<int>(pending_.size())};
    if (SharesTasks(node)) own.task = open_tasks_.try_emplace(key, own.task).first->second;
    if (own.task == pending_.size()) pending_.push_back({{}, key});
    pending_[own.task].task.temporaries.push_back(temporary);
    if (SharesTasks(node) && !fields_.AddTo(pending_[own.task].fields, temporary.node)) {
      open_tasks_.erase(key);
    }
    return own;
  }

  // A move along a dimension that the value lacks does not make it another value.
  Use Normalised(const Node& node, Use use) const {
    if ((node.dimensions & vertical_).empty()) use.vertical = 0;
    if ((node.dimensions - vertical_).empty()) use.indirect = use.shifted = 0;
    return use;
  }

  // Records one use of the node.
  void Visit(NodeId id, Use use) {
    const Node& node = program_.nodes[id];
    if (node.uniform) return;
    std::set<Use>& uses = uses_[id];
    uses.insert(Normalised(node, use));
    // This drops the use of lowest rank, so that a scan still comes before all its consumers.
    if (uses.size() > kMostUses) uses.erase(uses.begin());
  }

  void VisitOperands(NodeId id, const Use& use) {
    const Node& node = program_.nodes[id];
    if (node.carried || node.IsScan()) {
      for (const NodeId operand : node.operands) feeds_scan_[operand] = true;
    }
    ForEachOperand(node, use, [&](NodeId operand, Use at) { Visit(operand, at); });
  }

  // Passes one use of the node on to its operands. Only the first operand can be at another point.
  void ForEachOperand(const Node& node, const Use& use,
                      absl::FunctionRef<void(NodeId, Use)> visit) const {
    for (int i = 1; i < node.operands.size(); ++i) visit(node.operands[i], use);
    if (node.operands.empty()) return;

    Use moved = use;
    const auto path_along = [&](DimensionId dimension, bool is_constant = false) -> uint64_t& {
      return vertical_.Has(dimension) ? moved.vertical
             : is_constant            ? moved.shifted
                                      : moved.indirect;
    };
    const uint64_t horizontal = use.indirect + use.shifted;
    if (node.kind == NodeKind::kGather) {
      const Parameter& table = program_.signature.parameters[node.parameter];
      const bool is_vertical = vertical_.Has(table.target);
      if (!is_vertical) moved.shifted = 0;
      for (int slot = 0; slot < program_.signature.dimensions[table.slots()].size; ++slot) {
        if (node.index.value_or(slot) != slot) continue;
        path_along(table.target) =
            Mix(horizontal + use.vertical * is_vertical, Mix(node.parameter, slot));
        visit(node.operands[0], moved);
      }
      return;
    }
    if (node.kind == NodeKind::kShift && node.operands.size() == 2) {
      path_along(node.dimension) += Mix(node.operands[1], horizontal + use.vertical);
    } else if (node.kind == NodeKind::kShift) {
      path_along(node.dimension, true) += *node.index * Mix(node.dimension, 0);
    } else if (node.kind == NodeKind::kSlice && !node.index) {
      path_along(node.dimension) += Mix(node.operands[1], horizontal + use.vertical);
    } else if (node.kind == NodeKind::kSlice && (horizontal_ | vertical_).Has(node.dimension)) {
      path_along(node.dimension) += Mix(node.dimension, *node.index);
    }
    visit(node.operands[0], moved);
  }

  const ir::Program& program_;
  const Domains& domains_;
  const FusedProducts& products_;
  const Tuning& tuning_;
  const bool has_column_groups_;
  const bool stores_scan_inputs_;
  const DimensionSet horizontal_;
  const DimensionSet vertical_;
  // These hold facts about each node.
  const std::vector<Cost> costs_;
  const std::vector<bool> calls_math_;
  const std::vector<bool> loads_several_;
  const FieldSets fields_;
  std::vector<bool> feeds_scan_;

  // The remaining members belong to the statement that is being scheduled.
  Fusion fusion_;
  std::vector<PendingTask> pending_;
  // The tasks that can take more temporaries.
  std::map<Key, int> open_tasks_;
  absl::flat_hash_map<NodeId, std::set<Use>> uses_;
};

}  // namespace

Schedule Fuse(const ir::Program& program, const Domains& domains, const FusedProducts& products,
              const FusionLimits& limits, const Tuning& tuning, const Machine& machine,
              bool levels_are_contiguous) {
  Scheduler scheduler(program, domains, products, tuning, machine, levels_are_contiguous);
  Schedule schedule;
  for (int i = 0; i < program.statements.size(); ++i) {
    schedule.push_back(scheduler.Run(i, limits.contains(i) ? limits.at(i) : Fusion()));
  }
  return schedule;
}

}  // namespace stencild::compiler

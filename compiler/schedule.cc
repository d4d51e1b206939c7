#include "compiler/schedule.h"

#include <algorithm>
#include <compare>
#include <cstdint>
#include <set>
#include <utility>

#include "absl/container/flat_hash_map.h"

namespace stencild::compiler {
namespace {

using ir::Node;
using ir::NodeId;
using ir::NodeKind;

constexpr int64_t kHighestCost = 1'000'000;

// More places than this change no decision.
constexpr size_t kMostPlaces = 2 * size_t{Fusion().temporary_cost};

int64_t OwnCost(const Node& node) {
  if (node.kind == NodeKind::kShift || node.kind == NodeKind::kSlice ||
      node.kind == NodeKind::kBroadcast) {
    return 0;
  }
  if (node.kind != NodeKind::kApply) return 1;
  if (IsTranscendental(node.op, node.type)) return 30;
  using enum Operator;
  const bool divides = node.op == kDivide || node.op == kFloorDivide || node.op == kModulo ||
                       node.op == kFmod || node.op == kSqrt;
  return divides ? 8 : 1;
}

// What it takes to compute each value from the arguments and the results of scans. A value that
// is reached twice counts twice, as it does when a shift or a gather lies on one of the ways.
std::vector<int64_t> Costs(const ir::Program& program) {
  std::vector<int64_t> costs;
  for (const Node& node : program.nodes) {
    int64_t cost = OwnCost(node);
    for (const NodeId operand : node.operands) cost += costs[operand];
    if (node.kind == NodeKind::kReduce) cost *= program.signature.dimensions[node.dimension].size;
    if (node.uniform || node.kind == NodeKind::kScan) cost = 0;
    costs.push_back(std::min(cost, kHighestCost));
  }
  return costs;
}

// Stands for where a value is evaluated: in which stage, and how far from that stage's own point.
// The ways there are hashed, so that shifts which cancel lead to the same place.
struct Place {
  int stage = 0;
  uint64_t horizontal = 0;
  uint64_t vertical = 0;

  auto operator<=>(const Place&) const = default;
};

// The SplitMix64 finaliser. Abseil's hashes differ between processes, and schedules must not.
uint64_t Mix(uint64_t a, uint64_t b) {
  uint64_t x = (a + 1) * 0x9E3779B97F4A7C15 + b;
  x = (x ^ (x >> 30)) * 0xBF58476D1CE4E5B9;
  x = (x ^ (x >> 27)) * 0x94D049BB133111EB;
  return x ^ (x >> 31);
}

class Scheduler {
 public:
  Scheduler(const ir::Program& program, const Domains& domains, const Fusion& fusion)
      : program_(program), domains_(domains), fusion_(fusion), costs_(Costs(program)) {}

  std::vector<Stage> Run(int statement_id) {
    const ir::Statement& statement = program_.statements[statement_id];
    std::vector<Stage> results = GroupAssignments(statement, domains_.statements[statement_id]);
    int next_stage = 0;
    for (const Stage& stage : results) {
      for (const int i : stage.assignments) Visit(statement.assignments[i].value, {next_stage});
      ++next_stage;
    }

    // Every consumer comes before its operands, so a node's places are complete when it is reached.
    std::vector<Stage> stages;
    for (NodeId id = statement.end_node - 1; id >= statement.first_node; --id) {
      auto entry = places_.extract(id);
      if (entry.empty()) continue;
      std::set<Place>& places = entry.mapped();
      if (NeedsMemory(id, std::ssize(places))) {
        stages.push_back({.temporary = id});
        places = {Place{next_stage++}};
      }
      for (const Place& place : places) VisitOperands(id, place);
    }
    std::ranges::reverse(stages);
    stages.insert(stages.end(), results.begin(), results.end());
    return stages;
  }

 private:
  std::vector<Stage> GroupAssignments(const ir::Statement& statement,
                                      const Domains::OfStatement& domains) const {
    std::vector<Stage> stages;
    absl::flat_hash_map<RegionId, size_t> stage_of;
    for (int i = 0; i < statement.assignments.size(); ++i) {
      size_t stage = stages.size();
      if (!statement.assignments[i].reduction) {
        stage = stage_of.try_emplace(domains.assignments[i], stage).first->second;
      }
      if (stage == stages.size()) stages.emplace_back();
      stages[stage].assignments.push_back(i);
      if (stages[stage].assignments.size() == fusion_.most_assignments) {
        stage_of.erase(domains.assignments[i]);
      }
    }
    return stages;
  }

  bool NeedsMemory(NodeId id, int64_t places) const {
    const Node& node = program_.nodes[id];
    if (node.kind == NodeKind::kScan) return true;
    if (node.carried || !domains_.nodes[id].unbounded.empty()) return false;
    const int64_t recomputing = (places - 1) * costs_[id];
    const int64_t storing = fusion_.temporary_cost + places;
    return recomputing > storing;
  }

  bool IsVertical(DimensionId id) const {
    return program_.signature.dimensions[id].kind == DimensionKind::kVertical;
  }

  void Visit(NodeId id, Place place) {
    const Node& node = program_.nodes[id];
    if (node.uniform) return;
    // A move along a dimension that the value lacks does not make it another value.
    const std::vector<DimensionId> dimensions = node.dimensions.ids();
    const auto verticals = std::ranges::count_if(dimensions, [&](int d) { return IsVertical(d); });
    if (verticals == 0) place.vertical = 0;
    if (verticals == std::ssize(dimensions)) place.horizontal = 0;
    if (std::set<Place>& places = places_[id]; places.size() < kMostPlaces) places.insert(place);
  }

  void VisitOperands(NodeId id, const Place& place) {
    const Node& node = program_.nodes[id];
    for (int i = 1; i < node.operands.size(); ++i) Visit(node.operands[i], place);
    if (node.operands.empty()) return;

    Place moved = place;
    const auto way_along = [&](DimensionId dimension) -> uint64_t& {
      return IsVertical(dimension) ? moved.vertical : moved.horizontal;
    };
    if (node.kind == NodeKind::kGather) {
      const Parameter& table = program_.signature.parameters[node.parameter];
      for (int slot = 0; slot < program_.signature.dimensions[table.slots()].size; ++slot) {
        if (node.index.value_or(slot) != slot) continue;
        way_along(table.target) = Mix(place.horizontal + place.vertical * IsVertical(table.target),
                                      Mix(node.parameter, slot));
        Visit(node.operands[0], moved);
      }
      return;
    }
    if (node.kind == NodeKind::kShift) {
      way_along(node.dimension) += node.operands.size() == 2
                                       ? Mix(node.operands[1], place.horizontal + place.vertical)
                                       : *node.index * Mix(node.dimension, 0);
    } else if (node.kind == NodeKind::kSlice &&
               program_.signature.dimensions[node.dimension].kind != DimensionKind::kLocal) {
      way_along(node.dimension) += Mix(node.dimension, *node.index);
    }
    Visit(node.operands[0], moved);
  }

  const ir::Program& program_;
  const Domains& domains_;
  const Fusion fusion_;
  const std::vector<int64_t> costs_;
  absl::flat_hash_map<NodeId, std::set<Place>> places_;
};

}  // namespace

Schedule Fuse(const ir::Program& program, const Domains& domains, const Fusion& fusion) {
  Scheduler scheduler(program, domains, fusion);
  Schedule schedule;
  for (int i = 0; i < program.statements.size(); ++i) schedule.push_back(scheduler.Run(i));
  return schedule;
}

}  // namespace stencild::compiler

#include "compiler/graph/schedule.h"

#include <algorithm>
#include <compare>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "compiler/graph/costs.h"
#include "compiler/graph/field_sets.h"

namespace stencild::compiler {
namespace {

using ir::DimensionSet;
using ir::Node;
using ir::NodeId;
using ir::NodeKind;
using Buffer = v1::Plan::Buffer;

// On a CPU, each gather is one more stream to find, test and prefetch in every column.
constexpr int kCostOfAGather = 16;

// What a temporary costs if it stays in a tile, and if the tile needs a halo for it.
constexpr int kCostInTile = 16;
constexpr int kCostWithHalo = 48;

// A value without columns that costs this much is not computed again for each.
constexpr int kCostOfEveryColumn = 8;

// More places than this change no decision.
constexpr size_t kMostPlaces = 2 * size_t{Fusion().temporary_cost};

// A stage of higher rank runs earlier. Those of one wave can be in one column group.
struct Rank {
  int wave = 0;
  int level = 0;

  auto operator<=>(const Rank&) const = default;
};

// Stands for where a value is evaluated: in which stage, and how far from that stage's own point.
// The ways there are hashed, so that shifts which cancel lead to the same place.
struct Place {
  Rank rank;
  int stage = 0;
  // Horizontally: by ways that only a call knows, and then by constant shifts.
  uint64_t far = 0;
  uint64_t near = 0;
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
      : program_(program),
        domains_(domains),
        fusion_(fusion),
        horizontal_(ir::DimensionsOfKind(program.signature, DimensionKind::kHorizontal)),
        vertical_(ir::DimensionsOfKind(program.signature, DimensionKind::kVertical)),
        costs_(Costs(program, fusion.in_tiles ? kCostOfAGather : 1)),
        loads_several_(LoadsSeveral(program)),
        fields_(program, domains),
        feeds_scan_(program.nodes.size()) {}

  std::vector<Stage> Run(int statement_id) {
    const ir::Statement& statement = program_.statements[statement_id];
    drafts_.clear();
    open_stages_.clear();
    for (Stage& stage : GroupAssignments(statement, domains_.statements[statement_id])) {
      for (const int i : stage.assignments) {
        Visit(statement.assignments[i].value, {.stage = static_cast<int>(drafts_.size())});
      }
      const DimensionSet dimensions = statement.assignments[stage.assignments[0]].dimensions();
      drafts_.push_back({std::move(stage), {dimensions, {}, uint64_t{1} << (drafts_.size() % 64)}});
    }

    // Every consumer comes before its operands, so a node's places are complete when it is reached.
    for (NodeId id = statement.end_node - 1; id >= statement.first_node; --id) {
      auto entry = places_.extract(id);
      if (entry.empty()) continue;
      std::set<Place>& places = entry.mapped();
      if (const std::optional<Buffer::Reason> reason = ReasonToStore(id, places)) {
        places = {Store({id, *reason}, places)};
      }
      for (const Place& place : places) VisitOperands(id, place);
    }

    std::multimap<Rank, Stage, std::greater<>> in_order;
    for (Draft& draft : drafts_) {
      std::ranges::reverse(draft.stage.temporaries);
      in_order.emplace(draft.key.rank, std::move(draft.stage));
    }
    std::vector<Stage> stages;
    for (auto& [rank, stage] : in_order) stages.push_back(std::move(stage));
    return stages;
  }

 private:
  // Temporaries with equal keys share a stage, and are all computed wherever one is needed.
  struct Key {
    DimensionSet dimensions;
    Rank rank;
    // A bit for each stage of assignments that it works for, whose domains may lie far apart.
    uint64_t serves = 0;

    auto operator<=>(const Key&) const = default;
  };
  struct Draft {
    Stage stage;
    Key key;
    FieldSets::Set fields;
  };

  std::vector<Stage> GroupAssignments(const ir::Statement& statement,
                                      const Domains::OfStatement& domains) const {
    std::vector<Stage> stages;
    absl::flat_hash_map<RegionId, size_t> stage_of;
    std::map<size_t, FieldSets::Set> fields;
    for (int i = 0; i < statement.assignments.size(); ++i) {
      size_t stage = stages.size();
      if (!statement.assignments[i].reduction) {
        stage = stage_of.try_emplace(domains.assignments[i], stage).first->second;
      }
      if (stage == stages.size()) stages.emplace_back();
      stages[stage].assignments.push_back(i);
      if (!fields_.AddTo(fields[stage], statement.assignments[i].value) ||
          stages[stage].assignments.size() == fusion_.most_assignments) {
        stage_of.erase(domains.assignments[i]);
      }
    }
    return stages;
  }

  // Whether `id`, if it were stored, would be loaded at `place` from outside the tile.
  bool IsFar(NodeId id, const Place& place) const {
    return place.far != 0 || (program_.nodes[id].dimensions & horizontal_) !=
                                 (drafts_[place.stage].key.dimensions & horizontal_);
  }

  std::optional<Buffer::Reason> ReasonToStore(NodeId id, const std::set<Place>& places) const {
    const Node& node = program_.nodes[id];
    if (node.kind == NodeKind::kScan) return Buffer::SCAN_RESULT;
    const Domains::OfNode& domain = domains_.nodes[id];
    if (node.carried || !domain.IsBounded()) return std::nullopt;
    if (fields_.IsCut(id)) return Buffer::MANY_FIELDS;
    const auto any = [&](auto predicate) { return std::ranges::any_of(places, predicate); };
    const bool far = any([&](const Place& place) { return IsFar(id, place); });
    const bool near = any([](const Place& place) { return place.near != 0; });

    // Beneath a dynamic offset, a temporary covers all that could be read, and not only what is.
    const bool is_direct = domain.unbounded.empty();
    int64_t storing = fusion_.temporary_cost;
    if (fusion_.in_tiles && is_direct) {
      if (!far) storing = near ? kCostWithHalo : kCostInTile;
      const bool has_columns = !(node.dimensions & horizontal_).empty();
      if (far && !has_columns && costs_[id] >= kCostOfEveryColumn &&
          !(node.dimensions & vertical_).empty()) {
        return Buffer::SHARED;
      }
    }
    if (fusion_.strided_scans && is_direct && feeds_scan_[id] && loads_several_[id])
      return Buffer::SCAN_INPUT;
    const int64_t count = std::ssize(places);
    if ((count - 1) * costs_[id] <= storing + count) return std::nullopt;
    if (any([](const Place& place) { return place.far != 0; })) return Buffer::GATHERED;
    return near ? Buffer::SHIFTED : Buffer::SHARED;
  }

  // The lowest rank from which `id` can serve all of `places`.
  Rank RankFor(NodeId id, const std::set<Place>& places, uint64_t serves) const {
    if (!fusion_.in_tiles) return {.wave = static_cast<int>(drafts_.size())};
    const Node& node = program_.nodes[id];
    Rank rank;
    for (const Place& place : places) {
      // A stage that stores other values can store one more that it has in a register.
      const auto open = open_stages_.find({node.dimensions, place.rank, serves});
      const bool at_hand = node.kind != NodeKind::kScan && open != open_stages_.end() &&
                           place == Place{place.rank, open->second};
      rank = std::max(rank, IsFar(id, place) ? Rank{place.rank.wave + 1, 0}
                            : at_hand        ? place.rank
                                             : Rank{place.rank.wave, place.rank.level + 1});
    }
    return rank;
  }

  // Gives `temporary` a stage, and returns that stage's own point.
  Place Store(const Temporary& temporary, const std::set<Place>& places) {
    const Node& node = program_.nodes[temporary.node];
    Key key{node.dimensions};
    for (const Place& place : places) key.serves |= drafts_[place.stage].key.serves;
    key.rank = RankFor(temporary.node, places, key.serves);
    Place own{key.rank, static_cast<int>(drafts_.size())};
    if (node.kind != NodeKind::kScan)
      own.stage = open_stages_.try_emplace(key, own.stage).first->second;
    if (own.stage == drafts_.size()) drafts_.push_back({{}, key});
    drafts_[own.stage].stage.temporaries.push_back(temporary);
    if (node.kind != NodeKind::kScan && !fields_.AddTo(drafts_[own.stage].fields, temporary.node)) {
      open_stages_.erase(key);
    }
    return own;
  }

  void Visit(NodeId id, Place place) {
    const Node& node = program_.nodes[id];
    if (node.uniform) return;
    // A move along a dimension that the value lacks does not make it another value.
    if ((node.dimensions & vertical_).empty()) place.vertical = 0;
    if ((node.dimensions - vertical_).empty()) place.far = place.near = 0;
    std::set<Place>& places = places_[id];
    places.insert(place);
    // The highest rank stays, so that a scan still comes before all its consumers.
    if (places.size() > kMostPlaces) places.erase(places.begin());
  }

  void VisitOperands(NodeId id, const Place& place) {
    const Node& node = program_.nodes[id];
    if (node.carried || node.kind == NodeKind::kScan) {
      for (const NodeId operand : node.operands) feeds_scan_[operand] = true;
    }
    for (int i = 1; i < node.operands.size(); ++i) Visit(node.operands[i], place);
    if (node.operands.empty()) return;

    Place moved = place;
    const auto way_along = [&](DimensionId dimension, bool is_constant = false) -> uint64_t& {
      return vertical_.Has(dimension) ? moved.vertical : is_constant ? moved.near : moved.far;
    };
    const uint64_t horizontal = place.far + place.near;
    if (node.kind == NodeKind::kGather) {
      const Parameter& table = program_.signature.parameters[node.parameter];
      const bool is_vertical = vertical_.Has(table.target);
      if (!is_vertical) moved.near = 0;
      for (int slot = 0; slot < program_.signature.dimensions[table.slots()].size; ++slot) {
        if (node.index.value_or(slot) != slot) continue;
        way_along(table.target) =
            Mix(horizontal + place.vertical * is_vertical, Mix(node.parameter, slot));
        Visit(node.operands[0], moved);
      }
      return;
    }
    if (node.kind == NodeKind::kShift && node.operands.size() == 2) {
      way_along(node.dimension) += Mix(node.operands[1], horizontal + place.vertical);
    } else if (node.kind == NodeKind::kShift) {
      way_along(node.dimension, true) += *node.index * Mix(node.dimension, 0);
    } else if (node.kind == NodeKind::kSlice && (horizontal_ | vertical_).Has(node.dimension)) {
      way_along(node.dimension) += Mix(node.dimension, *node.index);
    }
    Visit(node.operands[0], moved);
  }

  const ir::Program& program_;
  const Domains& domains_;
  const Fusion fusion_;
  const DimensionSet horizontal_;
  const DimensionSet vertical_;
  // By node.
  const std::vector<int64_t> costs_;
  const std::vector<bool> loads_several_;
  const FieldSets fields_;
  std::vector<bool> feeds_scan_;

  // Of the current statement.
  std::vector<Draft> drafts_;
  // The stages that can take more temporaries.
  std::map<Key, int> open_stages_;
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

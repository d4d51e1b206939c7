#include "tests/backends/random/program_generator.h"

#include <algorithm>
#include <array>
#include <limits>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "base/values/arithmetic.h"
#include "stencild/ir/builder.h"

namespace stencild::random {
namespace {

using enum Operator;
using enum ScalarType;
using ir::DimensionSet;
using ir::NodeId;

enum : DimensionId { kCell, kEdge, kK, kKHalf, kC2E, kE2C, kC2C };
constexpr int kSpatialDimensions = 4;
constexpr int kMostDimensions = 4;

class Generator {
 public:
  Generator(Dice& dice, Reductions reductions, Products products)
      : dice_(dice), reductions_(reductions), products_(products) {
    const int periodic = dice_.Pick({0, 0, 0, 0, 1, 2});
    Must(builder_.AddDimension({.name = "Cell", .periodic = periodic == 2}));
    Must(builder_.AddDimension({.name = "Edge", .periodic = periodic >= 1}));
    for (const char* name : {"K", "KHalf"}) {
      Must(builder_.AddDimension({name, DimensionKind::kVertical}));
    }
    for (DimensionId d = 0; d < kSpatialDimensions; ++d) {
      for (const char* end : {"_start", "_stop"}) {
        AddParameter({signature().dimensions[d].name + end, ParameterKind::kScalar, kI32});
      }
    }
    // A table cannot have a periodic dimension, so another takes its place.
    const DimensionId cell = periodic == 2 ? kK : kCell;
    const DimensionId edge = periodic >= 1 ? cell : kEdge;
    AddTable("C2E", cell, edge);
    AddTable("E2C", edge, cell);
    AddTable("C2C", cell, cell);
    if (periodic != 0) AddParameter({.name = "period", .dimensions = {kCell, kEdge}});
  }

  ir::Program Generate() && {
    AddBlock(/*nesting=*/0);
    if (dice_.Percent(25)) AddInexactStatement();
    return Must(std::move(builder_).Finish());
  }

 private:
  template <typename T>
  static T Must(absl::StatusOr<T> result) {
    return std::move(result).value();
  }
  static void Must(const absl::Status& status) {
    if (!status.ok()) throw absl::BadStatusOrAccess(status);
  }

  const Signature& signature() const { return builder_.signature(); }
  NodeId Add(ir::Node node) { return Must(builder_.Add(std::move(node))); }
  NodeId Apply(Operator op, absl::Span<const NodeId> operands) {
    const ScalarType type = builder_.node(operands[0]).type;
    if (op != kMultiply || !IsFloat(type) || products_ == Products::kAny)
      return Add(ir::Apply(op, operands));
    const auto cut = [&](NodeId x) {
      return Add(ir::CastTo(type, Add(ir::CastTo(type == kF64 ? kF32 : kI8, x))));
    };
    return Add(ir::Apply(op, {cut(operands[0]), cut(operands[1])}));
  }
  ParameterId AddParameter(Parameter parameter) {
    if (parameter.name.empty()) parameter.name = absl::StrCat("p", signature().parameters.size());
    return Must(builder_.AddParameter(std::move(parameter)));
  }

  void AddTable(const std::string& name, DimensionId rows, DimensionId target) {
    const DimensionId slots =
        Must(builder_.AddDimension({name, DimensionKind::kLocal, dice_.Between(1, 3)}));
    Parameter table{
        name, ParameterKind::kTable, dice_.Pick({kI32, kI32, kI64, kI16}), {rows, slots}, target};
    if (dice_.Percent(50)) table.skip_value = dice_.Pick({-99, 9999});
    tables_.push_back(AddParameter(table));
  }

  ScalarType AnyType() {
    if (dice_.Percent(70)) return dice_.Pick({kF64, kF64, kF64, kF32, kI32});
    return static_cast<ScalarType>(dice_.Between(static_cast<int>(kBool), static_cast<int>(kF64)));
  }
  ScalarType NumberType() {
    const ScalarType type = AnyType();
    return type == kBool ? kI32 : type;
  }

  DimensionSet AnyDomain() {
    DimensionSet domain;
    if (dice_.Percent(88)) domain = domain.With(dice_.Pick({kCell, kEdge}));
    if (dice_.Percent(15)) domain = domain.With(kCell).With(kEdge);
    if (dice_.Percent(80)) domain = domain.With(dice_.Pick({kK, kK, kKHalf}));
    if (dice_.Percent(10)) domain = domain.With(dice_.Pick({kC2E, kE2C, kC2C}));
    return domain;
  }

  // A field with these dimensions: often one that exists, so that updates happen in place.
  ParameterId Field(ScalarType type, DimensionSet dimensions) {
    std::vector<ParameterId> existing;
    for (ParameterId id = 0; id < signature().parameters.size(); ++id) {
      const Parameter& field = signature().parameters[id];
      if (field.kind == ParameterKind::kField && field.type == type &&
          field.name != kInexactField && DimensionSet(field.dimensions) == dimensions) {
        existing.push_back(id);
      }
    }
    if (!existing.empty() && dice_.Percent(60)) return dice_.Pick(existing);
    std::vector<DimensionId> order = dimensions.ids();
    if (order.size() > 1 && dice_.Percent(30)) std::swap(order.front(), order.back());
    return AddParameter({.type = type, .dimensions = order});
  }

  // Near one end of the domain along `d`.
  NodeId Bound(DimensionId d, bool stop, int least, int most) {
    const NodeId nudge = Add(ir::Constant(dice_.Percent(60) ? 0 : dice_.Between(least, most)));
    if (d >= kSpatialDimensions)
      return stop ? Add(ir::Constant(signature().dimensions[d].size)) : nudge;
    return Apply(kAdd, {Add(ir::Read(2 * d + (stop ? 1 : 0))), nudge});
  }

  std::vector<ir::Range> Domain(DimensionSet dimensions) {
    std::vector<ir::Range> domain;
    for (const DimensionId d : dimensions.ids()) {
      domain.push_back({d, Bound(d, false, 0, 2), Bound(d, true, -2, 0)});
    }
    return domain;
  }

  void AddBlock(int nesting) {
    for (int count = dice_.Pick({1, 1, 2, 3}); count > 0; --count) {
      if (nesting < 2 && dice_.Percent(7)) {
        Must(builder_.If(Uniform(kBool)));
        AddBlock(nesting + 1);
        if (dice_.Percent(50)) {
          Must(builder_.Else());
          AddBlock(nesting + 1);
        }
        Must(builder_.End());
      } else {
        AddStatement();
      }
    }
  }

  void AddStatement() {
    made_.clear();
    std::vector<ir::Assignment> assignments;
    DimensionSet dimensions;
    std::vector<ir::Range> domain;
    for (int count = dice_.Pick({1, 1, 2, 3}); count > 0; --count) {
      if (assignments.empty() || dice_.Percent(50)) domain = Domain(dimensions = AnyDomain());
      const bool reduces = !dimensions.empty() && dice_.Percent(10);
      const ScalarType type = reduces ? NumberType() : AnyType();
      ir::Assignment& assignment = assignments.emplace_back();
      assignment.value = Value(type, dimensions, dice_.Between(1, 5));
      if (reduces && IsFloat(type) && reductions_ == Reductions::kExactInAnyOrder) {
        assignment.value =
            Add(ir::CastTo(type, Add(ir::CastTo(ScalarType::kI8, assignment.value))));
      }
      assignment.target = Field(type, reduces ? DimensionSet() : dimensions);
      assignment.domain = domain;
      if (reduces) assignment.reduction = dice_.Pick({kAdd, kMinimum, kMaximum});
    }
    Must(builder_.Assign(assignments));
  }

  void AddInexactStatement() {
    made_.clear();
    const ScalarType type = dice_.Pick({kF32, kF64});
    const DimensionSet dimensions = AnyDomain();
    const auto op = dice_.Percent(20)
                        ? kPower
                        : static_cast<Operator>(dice_.Between(static_cast<int>(kCbrt),
                                                              static_cast<int>(kLastOperator)));
    std::vector<NodeId> operands(Arity(op));
    for (NodeId& operand : operands) operand = Value(type, dimensions, 2);
    const NodeId value = Apply(op, operands);
    const ParameterId target =
        AddParameter({.name = kInexactField, .type = type, .dimensions = dimensions.ids()});
    Must(builder_.Assign({{target, value, Domain(dimensions)}}));
  }

  NodeId Uniform(ScalarType type) {
    if (dice_.Percent(50)) return Add(ir::Constant(RandomScalar(dice_, type)));
    return Add(ir::Read(AddParameter({.kind = ParameterKind::kScalar, .type = type})));
  }

  NodeId Leaf(ScalarType type, DimensionSet allowed) {
    if (dice_.Percent(15)) return Uniform(type);
    if (IsInteger(type) && !allowed.empty() && dice_.Percent(20)) {
      return Add(ir::Index(dice_.Pick(allowed.ids()), type));
    }
    for (const DimensionId d : allowed.ids()) {
      if (dice_.Percent(12)) allowed = allowed.Without(d);
    }
    return Add(ir::Read(Field(type, allowed)));
  }

  // A value whose dimensions are among `allowed`.
  NodeId Value(ScalarType type, DimensionSet allowed, int depth) {
    std::vector<NodeId> reusable;
    for (const NodeId id : made_) {
      const ir::Node& node = builder_.node(id);
      if (node.type == type && (node.dimensions - allowed).empty() && !(node.carried && sealed_) &&
          !(under_offset_ && id >= first_scan_)) {
        reusable.push_back(id);
      }
    }
    if (!reusable.empty() && dice_.Percent(depth == 0 ? 45 : 20)) return dice_.Pick(reusable);
    NodeId value = depth == 0 ? Leaf(type, allowed) : kNone;
    if (value == kNone && dice_.Percent(4)) value = While(type, allowed, depth - 1);
    if (value == kNone && dice_.Percent(4)) value = Lookup(type, allowed, depth - 1);
    if (value == kNone && dice_.Percent(50)) {
      // Whatever these move about cannot depend on a carry.
      const bool was_sealed = std::exchange(sealed_, true);
      value = Structure(type, allowed, depth - 1);
      sealed_ = was_sealed;
    }
    if (value == kNone) value = Pointwise(type, allowed, depth - 1);
    made_.push_back(value);
    return value;
  }

  // Likewise, but sure to have `d`.
  NodeId Along(DimensionId d, ScalarType type, DimensionSet allowed, int depth) {
    return Add(ir::Broadcast(Value(type, allowed.With(d), depth), d));
  }

  NodeId Pointwise(ScalarType type, DimensionSet allowed, int depth) {
    if (!allowed.empty() && dice_.Percent(12)) {
      const DimensionId d = dice_.Pick(allowed.ids());
      const auto bound = [&](int64_t open) {
        return dice_.Percent(30) ? Add(ir::Constant(open)) : Bound(d, dice_.Percent(50), -2, 3);
      };
      const std::array parts = {bound(-kUnbounded), bound(kUnbounded), Value(type, allowed, depth),
                                Value(type, allowed, depth)};
      return Add(ir::Concat(d, parts[0], parts[1], parts[2], parts[3]));
    }
    if (IsFloat(type) && dice_.Percent(15)) {
      std::array terms = {Apply(kMultiply, {Value(type, allowed, depth), Value(type, allowed, 0)}),
                          Value(type, allowed, depth)};
      if (dice_.Percent(50)) std::swap(terms[0], terms[1]);
      return Apply(dice_.Pick({kAdd, kSubtract}), terms);
    }
    while (true) {
      const auto op =
          dice_.Percent(40)
              ? dice_.Pick({kAdd, kSubtract, kMultiply, kSelect, kCast})
              : static_cast<Operator>(dice_.Between(1, static_cast<int>(kLastOperator)));
      std::vector<ScalarType> types(Arity(op), op == kCast || type == kBool ? AnyType() : type);
      if (op == kSelect) types[0] = kBool;
      const absl::StatusOr<ScalarType> result = ResultType(op, types, type);
      if (IsTranscendental(op, type) || !result.ok() || *result != type) continue;
      std::vector<NodeId> operands;
      for (const ScalarType operand : types) operands.push_back(Value(operand, allowed, depth));
      return op == kCast ? Add(ir::CastTo(type, operands[0])) : Apply(op, operands);
    }
  }

  // A node that moves data, or kNone if the kind that the dice chose does not suit.
  NodeId Structure(ScalarType type, DimensionSet allowed, int depth) {
    const DimensionId d = dice_.Between(0, kC2C);
    switch (dice_.Between(0, 11)) {
      case 0:
      case 1:
        return allowed.empty() ? kNone : Shift(dice_.Pick(allowed.ids()), type, allowed, depth);
      case 2:
      case 3:
        return Gather(dice_.Pick(tables_), type, allowed, depth);
      case 4:
      case 5:
        return Reduce(dice_.Pick(tables_), type, allowed, depth);
      case 6:
        if (allowed.size() >= kMostDimensions) return kNone;
        return Slice(Along(d, type, allowed, depth), d);
      case 7:
        return Costly(type, allowed, depth);
      case 8:
        return OffsetChain(type, allowed, depth);
      case 9:
        return RangedReduce(type, allowed, depth);
      default:
        return Scan(type, allowed, depth);
    }
  }

  NodeId Slice(NodeId x, DimensionId d) {
    if (dice_.Percent(50)) return Add(ir::Slice(x, d, 0));
    const NodeId last = Apply(kSubtract, {Bound(d, true, -1, 0), Add(ir::Constant(1))});
    return Add(ir::SliceAt(
        x, d, d >= kSpatialDimensions || dice_.Percent(50) ? last : Bound(d, false, 0, 1)));
  }

  // A read at a place that is computed, perhaps from a carry.
  NodeId Lookup(ScalarType type, DimensionSet allowed, int depth) {
    if (allowed.size() >= kMostDimensions) return kNone;
    const DimensionId d = dice_.Between(0, kC2C);
    NodeId index = Apply(kFmod, {Value(kI32, allowed, depth), Add(ir::Constant(2))});
    if (builder_.node(index).kind == ir::NodeKind::kConstant) return kNone;
    const bool was_sealed = std::exchange(sealed_, true);
    const bool was_under_offset = std::exchange(under_offset_, true);
    const NodeId x = Along(d, type, allowed, depth);
    sealed_ = was_sealed;
    under_offset_ = was_under_offset;
    if (allowed.Has(d) && d < kSpatialDimensions && dice_.Percent(50)) {
      return Add(ir::Shift(x, d, d, 0, index));
    }
    return Add(ir::SliceAt(x, d, Apply(kAbs, {index})));
  }

  // A loop that makes at most three trips, and may lie in another loop.
  NodeId While(ScalarType type, DimensionSet allowed, int depth) {
    if (under_offset_) return kNone;
    const std::array carries = {Add(ir::Carry(Value(type, allowed, depth))),
                                Add(ir::Carry(Add(ir::Constant(0))))};
    const std::vector<NodeId> outer = made_;
    const bool was_sealed = std::exchange(sealed_, false);
    if (was_sealed) std::erase_if(made_, [&](NodeId id) { return builder_.node(id).carried; });
    made_.insert(made_.end(), carries.begin(), carries.end());
    const std::array updates = {
        Apply(type == kBool ? kXor : kAdd, {carries[0], Value(type, allowed, depth)}),
        Apply(kAdd, {carries[1], Add(ir::Constant(1))})};
    const NodeId condition = Apply(
        kLess, {carries[1], Apply(kModulo, {Value(kI32, allowed, depth), Add(ir::Constant(4))})});
    made_ = outer;
    sealed_ = was_sealed;
    const NodeId loop = Add(ir::While(carries, updates, condition));
    first_scan_ = std::min(first_scan_, loop);
    made_.push_back(Add(ir::ScanResult(loop, 1)));
    return Add(ir::ScanResult(loop, 0));
  }

  NodeId Shift(DimensionId d, ScalarType type, DimensionSet allowed, int depth) {
    if (d >= kSpatialDimensions) return kNone;
    DimensionId source = d;
    if (d >= kK && dice_.Percent(25)) source = d == kK ? kKHalf : kK;
    if (d < kK && dice_.Percent(8)) source = d == kCell ? kEdge : kCell;
    const DimensionSet others = allowed.Without(d).Without(source);
    if (dice_.Percent(80)) {
      const NodeId x = Along(source, type, others, depth);
      return Add(ir::Shift(x, d, source, dice_.Pick({-2, -1, -1, 1, 1, 2})));
    }
    NodeId distance = Value(dice_.Pick({kI32, kI64}), allowed, depth);
    if (dice_.Percent(90) || builder_.node(distance).uniform) {
      distance = Apply(kFmod, {distance, Add(ir::Constant(Cast(3, builder_.node(distance).type)))});
    }
    const bool was_under_offset = std::exchange(under_offset_, true);
    const NodeId x = Along(source, type, others, depth);
    under_offset_ = was_under_offset;
    return Add(ir::Shift(x, d, source, 0, distance));
  }

  NodeId Gather(ParameterId id, ScalarType type, DimensionSet allowed, int depth,
                bool masked = false) {
    const Parameter table = signature().parameters[id];
    if (!allowed.Has(table.rows())) return kNone;
    std::optional<int64_t> slot;
    if (!masked && (!allowed.Has(table.slots()) || dice_.Percent(30))) {
      slot = dice_.Between(0, signature().dimensions[table.slots()].size - 1);
    }
    const NodeId present = Add(ir::HasNeighbour(id, slot));
    if (type == kBool && dice_.Percent(30)) return present;
    const NodeId x =
        Along(table.target, type, allowed.Without(table.rows()).Without(table.slots()), depth);
    const NodeId gathered = Add(ir::Gather(x, id, slot));
    if (masked || dice_.Percent(10)) return gathered;
    return Apply(kSelect, {present, gathered, Leaf(type, allowed)});
  }

  NodeId Reduce(ParameterId id, ScalarType type, DimensionSet allowed, int depth) {
    const Parameter table = signature().parameters[id];
    if (type == kBool || !allowed.Has(table.rows()) || allowed.size() >= kMostDimensions)
      return kNone;
    const bool masked = dice_.Percent(85);
    NodeId terms = Along(table.slots(), type, allowed, dice_.Between(0, depth));
    if (masked && dice_.Percent(80)) {
      terms = Apply(kMultiply, {terms, Gather(id, type, allowed, depth, /*masked=*/true)});
    }
    return Add(ir::Reduce(dice_.Pick({kAdd, kAdd, kMinimum, kMaximum}), terms, table.slots(),
                          masked ? id : kNone));
  }

  NodeId RangedReduce(ScalarType type, DimensionSet allowed, int depth) {
    // The reference would take too long over nested reductions.
    if (type == kBool || under_offset_ || std::exchange(in_reduction_, true)) return kNone;
    DimensionSet reduced = DimensionSet().With(dice_.Between(0, kC2E));
    if (dice_.Percent(40)) reduced = reduced.With(dice_.Between(0, kK));
    if (dice_.Percent(25) || (allowed | reduced).size() > kMostDimensions) allowed = {};
    NodeId terms = Value(type, allowed | reduced, std::min(depth, 2));
    in_reduction_ = false;
    if (IsFloat(type) && reductions_ == Reductions::kExactInAnyOrder) {
      terms = Add(ir::CastTo(type, Add(ir::CastTo(kI8, terms))));
    }
    const NodeId result =
        Add(ir::RangedReduce(dice_.Pick({kAdd, kMinimum, kMaximum}), terms, Domain(reduced)));
    first_scan_ = std::min(first_scan_, result);
    return result;
  }

  // A value that is costly enough for a temporary, read at two places.
  NodeId Costly(ScalarType type, DimensionSet allowed, int depth) {
    const DimensionId d = dice_.Between(0, kSpatialDimensions - 1);
    if (type == kBool || !allowed.Has(d)) return kNone;
    NodeId x = Along(d, type, allowed, depth);
    for (int i = 0; i < 7; ++i) x = Apply(i % 2 == 0 ? kAdd : kMaximum, {x, x});
    made_.push_back(x);
    return Apply(kSubtract, {Add(ir::Shift(x, d, d, dice_.Pick({-1, 1}))), x});
  }

  // Values that are costly enough for temporaries, each read at two dynamic offsets. Some are
  // constant beyond their inputs, and some offsets lead there.
  NodeId OffsetChain(ScalarType type, DimensionSet allowed, int depth) {
    const DimensionId d = dice_.Between(0, kSpatialDimensions - 1);
    if (type == kBool || !allowed.Has(d)) return kNone;
    const bool was_under_offset = std::exchange(under_offset_, true);
    NodeId x = Along(d, type, allowed, std::min(depth, 2));
    for (int count = dice_.Between(1, 3); count > 0; --count) {
      const bool is_padded = dice_.Percent(40);
      if (is_padded)
        x = Add(ir::Concat(d, Bound(d, false, -1, 1), Bound(d, true, -1, 1), x, Uniform(type)));
      for (int i = 0; i < 7; ++i) x = Apply(i % 2 == 0 ? kAdd : kMaximum, {x, x});
      const auto moved = [&] {
        const NodeId reach = Add(ir::Constant(is_padded ? dice_.Pick({3, 50}) : 2));
        const NodeId scaled = Apply(kMultiply, {Leaf(kI32, allowed), Add(ir::Constant(7))});
        return Add(ir::Shift(x, d, d, 0, Apply(kFmod, {scaled, reach})));
      };
      x = Apply(kSubtract, {moved(), moved()});
    }
    under_offset_ = was_under_offset;
    return x;
  }

  NodeId Scan(ScalarType type, DimensionSet allowed, int depth) {
    const DimensionId d = dice_.Pick({kK, kK, kKHalf});
    if (!allowed.Has(d) || under_offset_) return kNone;
    std::vector<ScalarType> types = {type};
    if (dice_.Percent(40)) types.push_back(AnyType());
    std::vector<NodeId> carries;
    for (const ScalarType each : types)
      carries.push_back(Add(ir::Carry(Leaf(each, allowed.Without(d)))));

    // The body sees its own carries, and none of an enclosing scan.
    const auto is_carried = [&](NodeId id) { return builder_.node(id).carried; };
    const std::vector<NodeId> outer = made_;
    std::erase_if(made_, is_carried);
    made_.insert(made_.end(), carries.begin(), carries.end());
    sealed_ = false;
    std::vector<NodeId> updates;
    for (int i = 0; i < types.size(); ++i) {
      updates.push_back(
          Apply(types[i] == kBool ? kXor : kAdd, {carries[i], Value(types[i], allowed, depth)}));
    }
    made_ = outer;
    const bool backward = dice_.Percent(50);
    ir::Node node = ir::Scan(d, backward, carries, updates);
    if (dice_.Percent(50)) {
      const std::array bounds = {Bound(d, false, -1, 2), Bound(d, true, -2, 1)};
      node = ir::RangedScan(d, backward, carries, updates, bounds[0], bounds[1]);
    }
    const NodeId scan = Add(node);
    first_scan_ = std::min(first_scan_, scan);
    made_.push_back(Add(ir::ScanResult(scan, static_cast<int>(types.size()) - 1)));
    return Add(ir::ScanResult(scan, 0));
  }

  Dice& dice_;
  const Reductions reductions_;
  const Products products_;
  ir::Builder builder_{"random"};
  std::vector<ParameterId> tables_;
  // The values of this statement, for reuse.
  std::vector<NodeId> made_;
  // The value being made must not depend on a carry.
  bool sealed_ = false;
  // It is read through a dynamic offset, and so must not depend on a scan.
  bool under_offset_ = false;
  bool in_reduction_ = false;
  NodeId first_scan_ = ir::kMaxNodes;
};

}  // namespace

ir::Program RandomProgram(Dice& dice, Reductions reductions, Products products) {
  return Generator(dice, reductions, products).Generate();
}

Scalar RandomScalar(Dice& dice, ScalarType type) {
  if (type == kBool) return dice.Percent(50);
  if (dice.Percent(96)) {
    return Cast(IsFloat(type) ? Scalar(dice.Between(-40, 40) / 10.0) : Scalar(dice.Between(-4, 4)),
                type);
  }
  return VisitType(type, [&]<typename T>(T) -> Scalar {
    using Limits = std::numeric_limits<T>;
    return dice.Pick<Scalar>({Limits::lowest(), Limits::max(), Limits::infinity(),
                              Limits::quiet_NaN(), Limits::denorm_min(),
                              Scalar::FromBits(type, dice.Bits())});
  });
}

}  // namespace stencild::random

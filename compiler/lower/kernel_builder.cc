#include "compiler/lower/kernel_builder.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "base/values/arithmetic.h"

namespace stencild::compiler {
namespace {

using enum Operator;

// Each product rounds, so repeated multiplication is as accurate as pow() only for small powers.
constexpr int kHighestPowerAsProduct = 8;

}  // namespace

Value KernelBuilder::Intern(Instruction instruction) {
  // Two loops may start from the same value, so a state is never reused.
  if (instruction.kind == InstructionKind::kState) values_.erase(instruction);
  const auto [entry, added] = values_.try_emplace(instruction, size());
  if (!added) return entry->second;
  const bool is_data = instruction.kind == InstructionKind::kLoad || instruction.IsCarried();
  depends_on_data_.push_back(
      is_data || std::ranges::any_of(instruction.operands,
                                     [&](Value x) -> bool { return depends_on_data_[x]; }));
  instructions_.push_back(std::move(instruction));
  return entry->second;
}

Value KernelBuilder::Constant(Scalar value) {
  return Intern({.kind = InstructionKind::kConstant, .type = value.type(), .bits = value.bits()});
}

Value KernelBuilder::Formula(FormulaId formula, ScalarType type) {
  return Intern({.kind = InstructionKind::kFormula, .type = type, .id = formula});
}

Value KernelBuilder::Coordinate(DimensionId dimension) {
  return Intern({.kind = InstructionKind::kCoordinate, .id = dimension});
}

Value KernelBuilder::Load(BufferId buffer, ScalarType type, absl::Span<const Value> coordinates) {
  return Intern({.kind = InstructionKind::kLoad,
                 .type = type,
                 .operands = {coordinates.begin(), coordinates.end()},
                 .id = buffer});
}

Value KernelBuilder::Carry(int index, Value initial) {
  return Intern({.kind = InstructionKind::kCarry,
                 .type = TypeOf(initial),
                 .operands = {initial},
                 .id = index});
}

Value KernelBuilder::State(Value initial) {
  return Intern({.kind = InstructionKind::kState, .type = TypeOf(initial), .operands = {initial}});
}

Value KernelBuilder::While(absl::Span<const Value> operands, BufferId fault_field, int fault) {
  return Intern({.kind = InstructionKind::kWhile,
                 .type = ScalarType::kBool,
                 .operands = {operands.begin(), operands.end()},
                 .id = fault_field,
                 .bits = static_cast<uint64_t>(fault)});
}

Value KernelBuilder::FinalState(Value loop, int index) {
  return Intern({.kind = InstructionKind::kFinalState,
                 .type = TypeOf(instructions_[loop].states()[index]),
                 .operands = {loop},
                 .id = index});
}

Value KernelBuilder::MultiplyAdd(Value a, Value b, Value addend) {
  return Intern(
      {.kind = InstructionKind::kMultiplyAdd, .type = TypeOf(a), .operands = {a, b, addend}});
}

Value KernelBuilder::Copy(Instruction instruction, absl::Span<const Value> copies) {
  for (Value& operand : instruction.operands) operand = copies[operand];
  return Intern(std::move(instruction));
}

std::optional<Scalar> KernelBuilder::ConstantOf(Value x) const {
  if (instructions_[x].kind != InstructionKind::kConstant) return std::nullopt;
  return instructions_[x].constant();
}

Value KernelBuilder::Like(Value x, Scalar number) {
  return Constant(stencild::Cast(number, TypeOf(x)));
}

Value KernelBuilder::Primitive(Operator op, absl::Span<const Value> operands, ScalarType cast_to) {
  absl::InlinedVector<ScalarType, 3> types;
  absl::InlinedVector<Scalar, 3> constants;
  for (const Value operand : operands) {
    types.push_back(TypeOf(operand));
    if (const auto constant = ConstantOf(operand)) constants.push_back(*constant);
  }
  const ScalarType type = ResultType(op, types, cast_to).value();
  if (constants.size() == operands.size() && !IsTranscendental(op, type)) {
    return Constant(Evaluate(op, constants, type));
  }
  return Intern({.kind = InstructionKind::kApply,
                 .type = type,
                 .operands = {operands.begin(), operands.end()},
                 .op = op});
}

Value KernelBuilder::Cast(Value x, ScalarType type) {
  if (TypeOf(x) == type) return x;
  if (type == ScalarType::kBool) return Primitive(kNotEqual, {x, Like(x, 0)});
  return Primitive(kCast, {x}, type);
}

Value KernelBuilder::Select(Value condition, Value if_true, Value if_false) {
  if (const auto known = ConstantOf(condition)) return known->get<bool>() ? if_true : if_false;
  if (if_true == if_false) return if_true;
  const std::optional<Value> merged = MergeRegions(condition, if_true, if_false);
  return merged ? *merged : Primitive(kSelect, {condition, if_true, if_false});
}

// Makes one select of several that choose between the same two values, if no condition depends on
// data. They come from a region with several dimensions, or from several regions with one value. A
// branch can then skip that value with one test.
std::optional<Value> KernelBuilder::MergeRegions(Value condition, Value if_true, Value if_false) {
  struct Region {
    Value condition, inside, outside;
  };
  const auto region_of = [&](Value x) -> std::optional<Region> {
    const Instruction& select = instructions_[x];
    if (!select.Is(kSelect) || depends_on_data_[select.operands[0]]) return std::nullopt;
    return Region{select.operands[0], select.operands[1], select.operands[2]};
  };
  if (depends_on_data_[condition]) return std::nullopt;
  const std::optional<Region> a = region_of(if_true);
  const std::optional<Region> b = region_of(if_false);
  const auto choose = [&](Value merged, const Region& like) {
    return Primitive(kSelect, {merged, like.inside, like.outside});
  };
  if (a && a->outside == if_false) return choose(Primitive(kAnd, {condition, a->condition}), *a);
  if (b && b->inside == if_true) return choose(Primitive(kOr, {condition, b->condition}), *b);
  if (a && b && a->inside == b->inside && a->outside == b->outside) {
    return choose(Primitive(kSelect, {condition, a->condition, b->condition}), *a);
  }
  return std::nullopt;
}

Value KernelBuilder::Accumulate(Operator op, Value total, Value term) {
  term = Cast(term, TypeOf(total));
  if (op == kAdd || !IsFloat(TypeOf(total))) return Apply(op, {total, term});
  const Value is_beyond = Primitive(op == kMinimum ? kLess : kGreater, {term, total});
  return Select(Primitive(kOr, {is_beyond, Apply(kIsNan, {term})}), term, total);
}

Value KernelBuilder::Offset(Value x, int64_t offset) {
  Scalar total = offset;
  if (const Instruction& sum = instructions_[x]; sum.Is(kAdd) && ConstantOf(sum.operands[1])) {
    total = Evaluate(kAdd, {total, *ConstantOf(sum.operands[1])}, ScalarType::kI64);
    x = sum.operands[0];
  }
  return total.bits() == 0 ? x : Primitive(kAdd, {x, Constant(total)});
}

Value KernelBuilder::Displace(Value x, Value distance) {
  std::vector<Value> distances = {distance};
  uint64_t offset = 0;
  for (; instructions_[x].Is(kAdd); x = instructions_[x].operands[0]) {
    const Value addend = instructions_[x].operands[1];
    if (const std::optional<Scalar> constant = ConstantOf(addend)) {
      offset += constant->bits();
    } else {
      distances.push_back(addend);
    }
  }
  std::ranges::sort(distances);
  x = Offset(x, static_cast<int64_t>(offset));
  for (const Value each : distances) x = Primitive(kAdd, {x, each});
  return x;
}

Value KernelBuilder::Wrap(Value x, Value start, Value length) {
  const auto is_wrapped = [&](Value value) {
    const Instruction& wrap = instructions_[value];
    return wrap.kind == InstructionKind::kWrap && wrap.operands[1] == start &&
           wrap.operands[2] == length;
  };
  if (is_wrapped(x)) return x;
  if (const Instruction sum = instructions_[x]; sum.Is(kAdd) && is_wrapped(sum.operands[0])) {
    const std::optional<Scalar> offset = ConstantOf(sum.operands[1]);
    const Value unwrapped = instructions_[sum.operands[0]].operands[0];
    // A computed coordinate may be so large that the offset would make it overflow.
    if (offset && !depends_on_data_[unwrapped]) x = Offset(unwrapped, ToIndex(*offset));
  }
  return Intern({.kind = InstructionKind::kWrap, .operands = {x, start, length}});
}

Value KernelBuilder::Apply(Operator op, absl::Span<const Value> operands) {
  const Value a = operands.front();
  const Value b = operands.back();
  const bool is_float = IsFloat(TypeOf(a));
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  switch (op) {
    case kSelect:
      return Select(a, operands[1], b);
    case kMinimum:
    case kMaximum:
      return Select(Primitive(op == kMinimum ? kLess : kGreater, {b, a}), b, a);
    case kIsNan:
      return Primitive(kNotEqual, {a, a});
    case kIsInf:
    case kIsFinite:
      return Primitive(op == kIsInf ? kEqual : kLess, {Primitive(kAbs, {a}), Like(a, kInfinity)});
    case kAbs:
      if (is_float) return Primitive(kAbs, {a});
      return Select(Primitive(kLess, {a, Like(a, 0)}), Primitive(kNegate, {a}), a);
    case kDivide:
      return Quotient(a, b);
    case kFmod:
      return Remainder(a, b);
    case kFloorDivide: {
      const Value quotient = Quotient(a, b);
      if (is_float) return Primitive(kFloor, {quotient});
      return Primitive(kSubtract, {quotient, Cast(RoundedUp(Remainder(a, b), b), TypeOf(a))});
    }
    case kModulo:
      return Modulo(a, b);
    case kPower:
      return Power(a, b);
    default:
      return Primitive(op, operands);
  }
}

// A processor traps on an integer divided by 0, and on the lowest divided by -1.
Value KernelBuilder::Quotient(Value a, Value b) {
  if (IsFloat(TypeOf(a))) return Primitive(kDivide, {a, b});
  const Value by_zero = Primitive(kEqual, {b, Like(b, 0)});
  const Value by_minus_one =
      IsSignedInteger(TypeOf(b)) ? Primitive(kEqual, {b, Like(b, -1)}) : Constant(false);
  const Value divisor = Select(Primitive(kOr, {by_zero, by_minus_one}), Like(b, 1), b);
  const Value quotient = Primitive(kDivide, {a, divisor});
  return Select(by_zero, Like(a, 0), Select(by_minus_one, Primitive(kNegate, {a}), quotient));
}

Value KernelBuilder::Remainder(Value a, Value b) {
  if (IsFloat(TypeOf(a))) return Primitive(kFmod, {a, b});
  const Value remainder = Primitive(kSubtract, {a, Primitive(kMultiply, {Quotient(a, b), b})});
  return Select(Primitive(kEqual, {b, Like(b, 0)}), Like(a, 0), remainder);
}

// The result has the sign of `b`, even if it is a float's zero.
Value KernelBuilder::Modulo(Value a, Value b) {
  const Value remainder = Remainder(a, b);
  const Value modulo = Select(RoundedUp(remainder, b), Primitive(kAdd, {remainder, b}), remainder);
  if (!IsFloat(TypeOf(a))) return modulo;
  const Value size = Primitive(kAbs, {modulo});
  return Select(Primitive(kLess, {b, Like(b, 0)}), Primitive(kNegate, {size}), size);
}

// Whether truncated division, which left `remainder`, rounded up.
Value KernelBuilder::RoundedUp(Value remainder, Value divisor) {
  const Value zero = Like(divisor, 0);
  const Value signs_differ =
      Primitive(kXor, {Primitive(kLess, {remainder, zero}), Primitive(kLess, {divisor, zero})});
  return Primitive(kAnd, {Primitive(kNotEqual, {remainder, zero}), signs_differ});
}

Value KernelBuilder::Power(Value base, Value exponent) {
  if (IsFloat(TypeOf(base))) {
    for (int n = 0; n <= kHighestPowerAsProduct; ++n) {
      if (exponent == Like(base, n)) return PowerBySquaring(base, Constant(static_cast<int8_t>(n)));
    }
    if (exponent != Like(base, 0.5)) return Primitive(kPower, {base, exponent});
    // pow() differs from sqrt() only at -0 and at minus infinity, where it is positive.
    const Value is_lowest =
        Primitive(kEqual, {base, Like(base, -std::numeric_limits<double>::infinity())});
    return Primitive(kAbs, {Select(is_lowest, base, Primitive(kSqrt, {base}))});
  }
  const Value vanishes =
      Primitive(kAnd, {Primitive(kLess, {exponent, Like(exponent, 0)}),
                       Primitive(kNotEqual, {Apply(kAbs, {base}), Like(base, 1)})});
  return Select(vanishes, Like(base, 0), PowerBySquaring(base, exponent));
}

// Squares `base` once for each bit of the integer `exponent`. If the exponent is a constant, the
// selects fold away and only the necessary products remain.
Value KernelBuilder::PowerBySquaring(Value base, Value exponent) {
  const Value one = Like(base, 1);
  Value result = one;
  for (int bit = 0; bit < 8 * SizeOf(TypeOf(exponent)); ++bit) {
    const Value is_set =
        Cast(Primitive(kAnd, {exponent, Like(exponent, uint64_t{1} << bit)}), ScalarType::kBool);
    result = Select(is_set, result == one ? base : Primitive(kMultiply, {result, base}), result);
    base = Primitive(kMultiply, {base, base});
  }
  return result;
}

void KernelBuilder::Finish(Kernel& kernel) && {
  const std::vector<Value*> roots = Roots(kernel);
  std::vector<bool> live(size());
  for (const Value* root : roots) live[*root] = true;
  for (Value value = size() - 1; value >= 0; --value) {
    if (!live[value]) continue;
    for (const Value operand : instructions_[value].operands) live[operand] = true;
  }

  std::vector<Value> renumbered(size(), kNone);
  for (Value value = 0; value < size(); ++value) {
    if (!live[value]) continue;
    renumbered[value] = static_cast<Value>(kernel.instructions.size());
    Instruction& instruction = kernel.instructions.emplace_back(std::move(instructions_[value]));
    for (Value& operand : instruction.operands) operand = renumbered[operand];
  }
  for (Value* root : roots) *root = renumbered[*root];
}

}  // namespace stencild::compiler

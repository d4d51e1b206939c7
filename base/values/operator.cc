#include "stencild/base/operator.h"

#include <algorithm>
#include <array>

#include "base/status.h"

namespace stencild {
namespace {

enum class Accepts { kAnything, kNumbers, kFloats, kBoolsOrIntegers, kBools };
enum class Gives { kOperandType, kBool, kRequestedType };

struct Entry {
  absl::string_view name;
  int arity;
  Accepts accepts;
  Gives gives = Gives::kOperandType;
};

// One entry for each Operator, in the order of the enum.
constexpr std::array<Entry, static_cast<int>(kLastOperator)> kTable = {{
    {"add", 2, Accepts::kNumbers},
    {"subtract", 2, Accepts::kNumbers},
    {"multiply", 2, Accepts::kNumbers},
    {"divide", 2, Accepts::kNumbers},
    {"floor_divide", 2, Accepts::kNumbers},
    {"modulo", 2, Accepts::kNumbers},
    {"fmod", 2, Accepts::kNumbers},
    {"power", 2, Accepts::kNumbers},
    {"minimum", 2, Accepts::kNumbers},
    {"maximum", 2, Accepts::kNumbers},
    {"negate", 1, Accepts::kNumbers},
    {"abs", 1, Accepts::kNumbers},
    {"equal", 2, Accepts::kAnything, Gives::kBool},
    {"not_equal", 2, Accepts::kAnything, Gives::kBool},
    {"less", 2, Accepts::kAnything, Gives::kBool},
    {"less_equal", 2, Accepts::kAnything, Gives::kBool},
    {"greater", 2, Accepts::kAnything, Gives::kBool},
    {"greater_equal", 2, Accepts::kAnything, Gives::kBool},
    {"and", 2, Accepts::kBoolsOrIntegers},
    {"or", 2, Accepts::kBoolsOrIntegers},
    {"xor", 2, Accepts::kBoolsOrIntegers},
    {"not", 1, Accepts::kBools},
    {"where", 3, Accepts::kAnything},
    {"cast", 1, Accepts::kAnything, Gives::kRequestedType},
    {"isfinite", 1, Accepts::kFloats, Gives::kBool},
    {"isinf", 1, Accepts::kFloats, Gives::kBool},
    {"isnan", 1, Accepts::kFloats, Gives::kBool},
    {"floor", 1, Accepts::kFloats},
    {"ceil", 1, Accepts::kFloats},
    {"trunc", 1, Accepts::kFloats},
    {"sqrt", 1, Accepts::kFloats},
    {"cbrt", 1, Accepts::kFloats},
    {"exp", 1, Accepts::kFloats},
    {"log", 1, Accepts::kFloats},
    {"gamma", 1, Accepts::kFloats},
    {"sin", 1, Accepts::kFloats},
    {"cos", 1, Accepts::kFloats},
    {"tan", 1, Accepts::kFloats},
    {"asin", 1, Accepts::kFloats},
    {"acos", 1, Accepts::kFloats},
    {"atan", 1, Accepts::kFloats},
    {"sinh", 1, Accepts::kFloats},
    {"cosh", 1, Accepts::kFloats},
    {"tanh", 1, Accepts::kFloats},
    {"asinh", 1, Accepts::kFloats},
    {"acosh", 1, Accepts::kFloats},
    {"atanh", 1, Accepts::kFloats},
    {"round", 1, Accepts::kFloats},
    {"log10", 1, Accepts::kFloats},
    {"erf", 1, Accepts::kFloats},
    {"erfc", 1, Accepts::kFloats},
    {"atan2", 2, Accepts::kFloats},
}};

const Entry& EntryOf(Operator op) { return kTable[static_cast<int>(op) - 1]; }

// Returns nullopt if `accepts` allows `type`. Otherwise returns a description of the allowed types.
std::optional<absl::string_view> Unmet(Accepts accepts, ScalarType type) {
  if (accepts == Accepts::kNumbers && type == ScalarType::kBool) return "numbers";
  if (accepts == Accepts::kFloats && !IsFloat(type)) return "f32 or f64";
  if (accepts == Accepts::kBoolsOrIntegers && IsFloat(type)) return "bools or integers";
  if (accepts == Accepts::kBools && type != ScalarType::kBool) return "a bool";
  return std::nullopt;
}

}  // namespace

absl::string_view Name(Operator op) { return EntryOf(op).name; }

std::optional<Operator> OperatorNamed(absl::string_view name) {
  const auto* found = std::ranges::find(kTable, name, &Entry::name);
  if (found == kTable.end()) return std::nullopt;
  return static_cast<Operator>(found - kTable.begin() + 1);
}

int Arity(Operator op) { return EntryOf(op).arity; }

bool IsTranscendental(Operator op, ScalarType type) {
  return (op >= Operator::kCbrt && op != Operator::kRound) ||
         (op == Operator::kPower && IsFloat(type));
}

absl::StatusOr<ScalarType> ResultType(Operator op, absl::Span<const ScalarType> operands,
                                      ScalarType cast_to) {
  const Entry& entry = EntryOf(op);
  if (operands.size() != entry.arity) {
    return Invalid("'", entry.name, "' takes ", entry.arity,
                   entry.arity == 1 ? " operand, not " : " operands, not ", operands.size());
  }
  if (op == Operator::kSelect) {
    if (operands[0] != ScalarType::kBool) {
      return Invalid("the condition of 'where' must be a bool, not ", Name(operands[0]));
    }
    operands.remove_prefix(1);
  }
  const ScalarType type = operands.front();
  if (operands.back() != type) {
    return Invalid("the operands of '", entry.name, "' are ", Name(type), " and ",
                   Name(operands.back()), "; cast one to the type of the other");
  }
  if (const auto wanted = Unmet(entry.accepts, type)) {
    return Invalid("'", entry.name, "' takes ", *wanted, ", not ", Name(type));
  }
  if (entry.gives == Gives::kRequestedType) return cast_to;
  return entry.gives == Gives::kBool ? ScalarType::kBool : type;
}

}  // namespace stencild

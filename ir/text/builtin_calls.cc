// The part of ExpressionParser that parses the calls of the language's own functions.

#include <algorithm>
#include <array>
#include <set>
#include <utility>

#include "absl/strings/strip.h"
#include "base/status.h"
#include "base/values/arithmetic.h"
#include "base/values/period.h"
#include "ir/text/expression_parser.h"
#include "ir/text/syntax.h"

namespace stencild::ir {
namespace {

// Names from other languages, and what this one calls them.
constexpr auto kSynonyms = std::to_array<std::pair<absl::string_view, absl::string_view>>({
    {"max", "'maximum' compares two values, and 'max_over' reduces one"},
    {"min", "'minimum' compares two values, and 'min_over' reduces one"},
    {"sum", "use 'sum_over'"},
    {"mean", "divide a 'sum_over' by the number of points"},
    {"pow", "use the operator '**'"},
    {"mod", "use the operator '%'"},
    {"fabs", "use 'abs'"},
    {"ln", "use 'log'"},
    {"arcsin", "use 'asin'"},
    {"arccos", "use 'acos'"},
    {"arctan", "use 'atan'"},
    {"arctan2", "use 'atan2'"},
    {"merge", "use 'where'"},
    {"select", "use 'where'"},
    {"roll", "declare the dimension 'periodic', and shift with square brackets"},
    {"cshift", "declare the dimension 'periodic', and shift with square brackets"},
    {"int", "cast with 'i32' or 'i64'"},
    {"float", "cast with 'real', 'f32' or 'f64'"},
});

}  // namespace

absl::StatusOr<Expression> ExpressionParser::ParseCall(const Token& name) {
  if (const auto op = ReductionNamed(name)) return ParseReduce(name, *op);
  if (names_.IsFunction(name.text)) return names_.ParseCall(name);
  if (name.text == "sign") return ParseSign(name);
  if (const auto type = TypeNamed(name.text)) return ParseCast(name, *type);
  if (name.text == "bits") return ParseBits(name);
  if (name.text == "index") return ParseIndex(name);
  if (name.text == "start" || name.text == "stop") return ParseBound(name);
  if (name.text == "broadcast") return ParseBroadcast(name);
  if (name.text == "concat_where") return ParseConcat(name);
  if (name.text == "has") {
    ASSIGN_OR_RETURN(const ParameterId table, ParseParameter());
    ASSIGN_OR_RETURN(const std::optional<int64_t> slot, ParseSlot());
    return Add(name, HasNeighbour(table, slot));
  }
  const std::optional<Operator> op = OperatorNamed(name.text);
  if (!op || op == Operator::kCast) {
    const auto* synonym = std::ranges::find_if(
        kSynonyms, [&](const auto& entry) { return entry.first == name.text; });
    const absl::string_view advice = names_.Lookup(name).ok()
                                         ? "shifts and gathers take square brackets"
                                     : synonym != kSynonyms.end() ? synonym->second
                                                                  : "";
    return tokens_.Error(name, absl::StrCat("there is no function '", name.text, "'",
                                            advice.empty() ? "" : "\n  ", advice));
  }
  std::vector<Expression> operands;
  do {
    ASSIGN_OR_RETURN(operands.emplace_back(), Parse());
  } while (tokens_.Accept(","));
  return Combine(name, *op, operands);
}

absl::StatusOr<Expression> ExpressionParser::ParseCast(const Token& name, ScalarType type) {
  ASSIGN_OR_RETURN(const Expression operand, Parse());
  // Reject i8(300), which is more likely a mistake than an intended wrap-around.
  const bool checked = operand.is_literal() && IsInteger(operand.literal.type()) &&
                       IsInteger(type) && !operand.stays_integer;
  ASSIGN_OR_RETURN(const NodeId x, ToNode(operand, checked ? type : operand.literal.type()));
  return Add(name, CastTo(type, x));
}

// A zero or a NaN is its own sign.
absl::StatusOr<Expression> ExpressionParser::ParseSign(const Token& name) {
  ASSIGN_OR_RETURN(const Expression operand, Parse());
  ASSIGN_OR_RETURN(const NodeId node, ToNode(operand, operand.literal.type()));
  const ScalarType type = builder_.node(node).type;
  if (type == ScalarType::kBool) return tokens_.Error(name, "'sign' takes numbers, not bool");
  const Expression x = {name, node};
  const Expression zero = {.token = name, .literal = int64_t{0}};
  Expression sign = x;
  for (const auto& [relation, value] : {std::pair(Operator::kLess, -1), {Operator::kGreater, 1}}) {
    ASSIGN_OR_RETURN(const Expression holds, Combine(name, relation, {x, zero}));
    ASSIGN_OR_RETURN(const Expression unit, Add(name, Constant(Cast(value, type))));
    ASSIGN_OR_RETURN(sign, Combine(name, Operator::kSelect, {holds, unit, sign}));
  }
  if (!operand.is_literal()) return sign;
  return Expression{.token = name, .literal = builder_.node(sign.node).constant()};
}

absl::StatusOr<Expression> ExpressionParser::ParseBits(const Token& name) {
  ASSIGN_OR_RETURN(const ScalarType type, ParseType());
  RETURN_IF_ERROR(tokens_.Expect(","));
  absl::string_view digits = tokens_.Peek().text;
  const std::optional<uint64_t> bits =
      absl::ConsumePrefix(&digits, "0x") ? ReadNumber<uint64_t>(digits, 16) : std::nullopt;
  if (!bits) return tokens_.Expected("a hexadecimal number such as 0x7fc00000");
  tokens_.Next();
  return Add(name, {.kind = NodeKind::kConstant, .type = type, .bits = *bits});
}

absl::StatusOr<Expression> ExpressionParser::ParseIndex(const Token& name) {
  ASSIGN_OR_RETURN(const DimensionId dimension, ParseDimension());
  ASSIGN_OR_RETURN(const ScalarType type, tokens_.Accept(",") ? ParseType() : ScalarType::kI32);
  return Add(name, Index(dimension, type));
}

absl::StatusOr<Expression> ExpressionParser::ParseBound(const Token& name) {
  ASSIGN_OR_RETURN(const ParameterId parameter, ParseParameter());
  RETURN_IF_ERROR(tokens_.Expect(","));
  ASSIGN_OR_RETURN(const DimensionId dimension, ParseDimension());
  return Add(name, (name.text == "start" ? Start : Stop)(parameter, dimension));
}

absl::StatusOr<Expression> ExpressionParser::ParseBroadcast(const Token& name) {
  ASSIGN_OR_RETURN(const NodeId x, ParseNode());
  Expression value{name, x};
  while (tokens_.Accept(",")) {
    ASSIGN_OR_RETURN(const DimensionId dimension, ParseDimension());
    ASSIGN_OR_RETURN(value, Add(name, Broadcast(value.node, dimension)));
  }
  return value;
}

absl::StatusOr<Expression> ExpressionParser::ParseConcat(const Token& name) {
  ASSIGN_OR_RETURN(const DimensionId dimension, ParseDimension());
  Range range{.dimension = dimension};
  const Token relation = tokens_.Peek();
  if (relation.Is("=")) {
    ASSIGN_OR_RETURN(range, ParseBounds(dimension));
  } else {
    const auto* infix = std::ranges::find(kInfixes, tokens_.Next().text, &Infix::symbol);
    if (infix == kInfixes.end() || infix->precedence != kComparison) {
      return tokens_.Error(relation, "expected a comparison such as K < 1, or a range K = 1:9");
    }
    ASSIGN_OR_RETURN(const Expression bound, ParseInfix(kComparison));
    const Expression one{.token = relation, .literal = int64_t{1}};
    ASSIGN_OR_RETURN(const NodeId at, ToNode(bound, std::nullopt));
    if (!IsInteger(builder_.node(at).type)) {
      return tokens_.Error(bound.token, "a bound must be an integer");
    }
    ASSIGN_OR_RETURN(const Expression wide, Add(relation, CastTo(ScalarType::kI64, at)));
    const Expression highest{.token = relation, .literal = kUnbounded};
    ASSIGN_OR_RETURN(const Expression capped,
                     Combine(relation, Operator::kMinimum, {wide, highest}));
    ASSIGN_OR_RETURN(const Expression after, Combine(relation, Operator::kAdd, {capped, one}));
    if (!relation.Is("<") && !relation.Is("<=")) range.start = relation.Is(">") ? after.node : at;
    if (!relation.Is(">") && !relation.Is(">=")) range.stop = relation.Is("<") ? at : after.node;
  }
  for (const auto& [bound, open] :
       {std::pair(&range.start, -kUnbounded), {&range.stop, kUnbounded}}) {
    if (*bound != kNone) continue;
    ASSIGN_OR_RETURN(*bound, ToNode({.token = name, .literal = open}, std::nullopt));
  }
  std::vector<Expression> branches(2);
  for (Expression& branch : branches) {
    RETURN_IF_ERROR(tokens_.Expect(","));
    ASSIGN_OR_RETURN(branch, Parse());
  }
  ASSIGN_OR_RETURN(std::vector<NodeId> nodes, ToNodes(branches));
  if (relation.Is("!=")) std::swap(nodes[0], nodes[1]);
  return Add(name, Concat(dimension, range.start, range.stop, nodes[0], nodes[1]));
}

absl::StatusOr<Expression> ExpressionParser::ParseReduce(const Token& name, Operator op) {
  ASSIGN_OR_RETURN(const NodeId x, ParseNode());
  if (!tokens_.Accept(",")) return tokens_.Expected("',' and the dimensions to reduce over");
  ASSIGN_OR_RETURN(const DimensionId local, ParseDimension());
  if (builder_.signature().dimensions[local].kind != DimensionKind::kLocal) {
    std::vector<Range> ranges(1);
    ASSIGN_OR_RETURN(ranges[0], RangeOfFields(name, x, local));
    while (tokens_.Accept(",")) {
      ASSIGN_OR_RETURN(const DimensionId dimension, ParseDimension());
      ASSIGN_OR_RETURN(ranges.emplace_back(), RangeOfFields(name, x, dimension));
    }
    return Add(name, RangedReduce(op, x, std::move(ranges)));
  }
  std::optional<ParameterId> table = DefaultMask(builder_.signature(), local);
  if (tokens_.Accept(",")) {
    ASSIGN_OR_RETURN(table, tokens_.Accept("unmasked") ? kNone : ParseParameter());
  }
  if (!table) {
    return tokens_.Error(name,
                         "several tables have this local dimension; name the one that masks the "
                         "reduction as a third argument");
  }
  return Add(name, Reduce(op, x, local, *table));
}

std::set<ParameterId> ExpressionParser::FieldsAlong(NodeId x, DimensionId dimension) const {
  const Signature& signature = builder_.signature();
  std::set<ParameterId> fields;
  std::set<NodeId> seen;
  for (std::vector<NodeId> pending = {x}; !pending.empty();) {
    const NodeId id = pending.back();
    pending.pop_back();
    const Node& node = builder_.node(id);
    if (!node.dimensions.Has(dimension) || !seen.insert(id).second) continue;
    if (const std::optional<ParameterId> field = names_.FieldHolding(id)) {
      fields.insert(*field);
      continue;
    }
    if (node.parameter != kNone) {
      const Parameter& read = signature.parameters[node.parameter];
      if (DimensionSet(read.dimensions).Has(dimension)) fields.insert(node.parameter);
      if (node.kind == NodeKind::kGather && read.target == dimension) continue;
    }
    pending.insert(pending.end(), node.operands.begin(), node.operands.end());
  }
  if (signature.dimensions[dimension].periodic) fields = {FirstFieldAlong(signature, dimension)};
  fields.erase(kNone);
  return fields;
}

// The range covers all the fields, so that a shorter one is not silently taken to be the range.
absl::StatusOr<Range> ExpressionParser::RangeOfFields(const Token& name, NodeId x,
                                                      DimensionId dimension) {
  Range range = {.dimension = dimension};
  const auto widen = [&](NodeId& bound, Operator op, Node own) -> absl::Status {
    ASSIGN_OR_RETURN(Expression wider, Add(name, std::move(own)));
    if (bound != kNone) {
      ASSIGN_OR_RETURN(wider, Add(name, Apply(op, {bound, wider.node})));
    }
    bound = wider.node;
    return absl::OkStatus();
  };
  for (const ParameterId field : FieldsAlong(x, dimension)) {
    RETURN_IF_ERROR(widen(range.start, Operator::kMinimum, Start(field, dimension)));
    RETURN_IF_ERROR(widen(range.stop, Operator::kMaximum, Stop(field, dimension)));
  }
  if (range.start != kNone) return range;
  const std::string& along = builder_.signature().dimensions[dimension].name;
  return tokens_.Error(name, absl::StrCat("the value reads no parameter along ", along,
                                          ", so the reduction has no range\n  state one, as in ",
                                          name.text, "[", along, " = 0:n](...)"));
}

absl::StatusOr<Expression> ExpressionParser::ParseRangedReduce(std::optional<ScalarType> type) {
  const Token name = tokens_.Next();
  RETURN_IF_ERROR(tokens_.Expect("["));
  std::vector<Range> ranges;
  if (tokens_.Peek(1).Is("]")) {
    const Token at = tokens_.Peek();
    ASSIGN_OR_RETURN(const ParameterId field, ParseParameter());
    for (const DimensionId dimension : builder_.signature().parameters[field].dimensions) {
      RETURN_IF_ERROR(CompleteRange(at, field, ranges.emplace_back(Range{.dimension = dimension})));
    }
    tokens_.Next();
  } else {
    RETURN_IF_ERROR(ParseRanges(ranges, [&](const Token& at, const Range& range) {
      if (range.start != kNone && range.stop != kNone) return absl::OkStatus();
      return tokens_.Error(at, "the range of a reduction needs both bounds");
    }));
  }
  if (ranges.empty()) return tokens_.Error(name, "a reduction takes a domain with dimensions");
  RETURN_IF_ERROR(tokens_.Expect("("));
  ASSIGN_OR_RETURN(const NodeId x, ParseNode(type));
  RETURN_IF_ERROR(tokens_.Expect(")"));
  return Add(name, RangedReduce(ReductionNamed(name).value(), x, std::move(ranges)));
}

}  // namespace stencild::ir

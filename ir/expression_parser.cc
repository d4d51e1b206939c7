#include "ir/expression_parser.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/strip.h"
#include "base/status.h"
#include "base/values/arithmetic.h"
#include "ir/syntax.h"

namespace stencild::ir {
namespace {

template <typename T, typename... Base>
std::optional<T> ReadNumber(absl::string_view text, Base... base) {
  T value{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value, base...);
  if (error != std::errc() || end != text.end()) return std::nullopt;
  return value;
}

// Returns whether `literal` can be converted to `type` with no loss other than rounding.
bool Fits(Scalar literal, ScalarType type) {
  const Scalar converted = Cast(literal, type);
  if (IsFloat(type)) {
    const auto is_infinite = [](Scalar x) {
      return std::isinf(Cast(x, ScalarType::kF64).get<double>());
    };
    return is_infinite(converted) == is_infinite(literal);
  }
  return IsInteger(type) && IsInteger(literal.type()) && ToIndex(converted) == ToIndex(literal) &&
         (IsSignedInteger(type) || ToIndex(literal) >= 0);
}

// Returns the result of `op` if its operands are literals and it can be folded to a literal. As in
// Python, 1 / 3 is a third, and nothing wraps around.
std::optional<Expression> FoldLiterals(Operator op, absl::Span<const Expression> operands) {
  using enum Operator;
  if (operands.size() != Arity(op)) return std::nullopt;
  std::vector<Scalar> exact;
  std::vector<Scalar> real;
  bool stays_integer = false;
  for (const Expression& operand : operands) {
    if (!operand.is_literal()) return std::nullopt;
    if (IsInteger(operand.literal.type())) exact.push_back(operand.literal);
    real.push_back(Cast(operand.literal, ScalarType::kF64));
    stays_integer |= operand.stays_integer;
  }
  const bool integers = exact.size() == real.size();
  const auto is = [&](auto... ops) { return ((op == ops) || ...); };
  const auto result = [&](Scalar literal) {
    return Expression{operands[0].token, kNone, literal, stays_integer};
  };

  if (integers && is(kFloorDivide, kModulo, kFmod, kAbs, kMinimum, kMaximum, kAnd, kOr, kXor)) {
    stays_integer = true;
    return result(Evaluate(op, exact, ScalarType::kI64));
  }
  if (!is(kAdd, kSubtract, kMultiply, kDivide, kNegate) && !(op == kPower && integers)) {
    return std::nullopt;
  }
  const Scalar rounded = Evaluate(op, real, ScalarType::kF64);
  if (!integers) return result(rounded);
  const Scalar wrapped = Evaluate(op, exact, ScalarType::kI64);
  const double error = rounded.get<double>() - static_cast<double>(ToIndex(wrapped));
  if (op == kDivide || (op == kPower && ToIndex(exact[1]) < 0)) {
    return result(stays_integer && error == 0 ? wrapped : rounded);
  }
  return result(std::abs(error) < 0x1p62 ? wrapped : rounded);
}

}  // namespace

std::optional<Operator> ReductionNamed(const Token& token) {
  for (const Operator op : {Operator::kAdd, Operator::kMinimum, Operator::kMaximum}) {
    if (token.Is(ReductionName(op))) return op;
  }
  return std::nullopt;
}

absl::StatusOr<Expression> ExpressionParser::Add(const Token& token, Node node) {
  builder_.SetLocation(tokens_.file(), token.line, token.column);
  const absl::StatusOr<NodeId> id = builder_.Add(std::move(node));
  RETURN_IF_ERROR(tokens_.Locate(token, id.status()));
  return Expression{token, *id};
}

absl::StatusOr<NodeId> ExpressionParser::ToNode(const Expression& expression,
                                                std::optional<ScalarType> type) {
  if (!expression.is_literal()) return expression.node;
  Scalar value = expression.literal;
  if (type && !Fits(value, *type)) {
    return tokens_.Error(expression.token, absl::StrCat("the number ", FormatNumber(value),
                                                        " is not a value of ", Name(*type)));
  }
  if (type) value = Cast(value, *type);
  ASSIGN_OR_RETURN(const Expression constant, Add(expression.token, Constant(value)));
  return constant.node;
}

absl::StatusOr<std::vector<NodeId>> ExpressionParser::ToNodes(
    absl::Span<const Expression> expressions) {
  ScalarType type = ScalarType::kI64;
  for (const Expression& expression : expressions) {
    if (!expression.is_literal()) {
      type = builder_.node(expression.node).type;
      break;
    }
    if (IsFloat(expression.literal.type())) type = ScalarType::kF64;
  }
  std::vector<NodeId> nodes;
  for (const Expression& expression : expressions) {
    ASSIGN_OR_RETURN(nodes.emplace_back(), ToNode(expression, type));
  }
  return nodes;
}

absl::StatusOr<Expression> ExpressionParser::Combine(const Token& token, Operator op,
                                                     absl::Span<const Expression> operands) {
  if (const std::optional<Expression> literal = FoldLiterals(op, operands)) return *literal;
  std::vector<Expression> alike(operands.begin(), operands.end());
  // sqrt(2) means sqrt(2.0).
  if (op >= Operator::kIsFinite && alike[0].is_literal()) {
    alike[0].literal = Cast(alike[0].literal, ScalarType::kF64);
  }
  std::vector<NodeId> nodes;
  if (op == Operator::kSelect && !alike.empty()) {
    ASSIGN_OR_RETURN(nodes.emplace_back(), ToNode(alike.front(), std::nullopt));
    alike.erase(alike.begin());
  }
  ASSIGN_OR_RETURN(const std::vector<NodeId> rest, ToNodes(alike));
  nodes.insert(nodes.end(), rest.begin(), rest.end());
  return Add(token, Apply(op, nodes));
}

absl::StatusOr<NodeId> ExpressionParser::ParseNode(std::optional<ScalarType> type) {
  ASSIGN_OR_RETURN(const Expression expression, Parse());
  return ToNode(expression, type);
}

// Parses the operators that bind more tightly than `precedence`.
absl::StatusOr<Expression> ExpressionParser::ParseInfix(int precedence) {
  const absl::Cleanup leave = [&] { --depth_; };
  if (++depth_ > kMaxNesting) {
    return tokens_.Error(tokens_.Peek(), "the expression nests too deeply; name parts with 'let'");
  }
  ASSIGN_OR_RETURN(const Expression left, ParseOperand());
  return ContinueInfix(left, precedence);
}

absl::StatusOr<Expression> ExpressionParser::ContinueInfix(Expression left, int precedence) {
  bool compared = false;
  while (tokens_.Peek().kind == TokenKind::kSymbol) {
    const auto* infix = std::ranges::find(kInfixes, tokens_.Peek().text, &Infix::symbol);
    if (infix == kInfixes.end() || infix->precedence <= precedence) break;
    const Token token = tokens_.Next();
    if (std::exchange(compared, infix->precedence == kComparison) && compared) {
      return tokens_.Error(token, "comparisons do not chain; join them with 'and'");
    }
    const bool binds_right = infix->op == Operator::kPower;
    ASSIGN_OR_RETURN(const Expression right, ParseInfix(binds_right ? kSign : infix->precedence));
    ASSIGN_OR_RETURN(left, Combine(token, infix->op, {left, right}));
  }
  return left;
}

absl::StatusOr<Expression> ExpressionParser::ParseOperand() {
  const Token token = tokens_.Peek();
  if (tokens_.Accept("-") || tokens_.Accept("not")) {
    const bool minus = token.Is("-");
    ASSIGN_OR_RETURN(const Expression operand, ParseInfix(minus ? kSign : kNegation));
    return Combine(token, minus ? Operator::kNegate : Operator::kNot, {operand});
  }
  ASSIGN_OR_RETURN(Expression value, ParsePrimary());
  while (tokens_.Accept("[")) {
    RETURN_IF_ERROR(tokens_.List("]", [&]() -> absl::Status {
      ASSIGN_OR_RETURN(value, ParseAccess(value));
      return absl::OkStatus();
    }));
  }
  return value;
}

absl::StatusOr<Expression> ExpressionParser::ParsePrimary() {
  const Token token = tokens_.Peek();
  if (token.kind == TokenKind::kNumber) return ParseNumber();
  if (tokens_.Accept("true") || tokens_.Accept("false")) {
    return Add(token, Constant(token.Is("true")));
  }
  if (tokens_.Accept("inf")) {
    return Expression{.token = token, .literal = std::numeric_limits<double>::infinity()};
  }
  const bool is_call = tokens_.Peek(1).Is("(") &&
                       (token.kind == TokenKind::kName || ReductionNamed(token).has_value());
  if (!is_call && token.kind == TokenKind::kName) return lookup_(tokens_.Next());
  if (is_call) tokens_.Next();
  if (!tokens_.Accept("(")) return tokens_.Expected("a value");
  ASSIGN_OR_RETURN(const Expression value, is_call ? ParseCall(token) : Parse());
  RETURN_IF_ERROR(tokens_.Expect(")"));
  return value;
}

absl::StatusOr<Expression> ExpressionParser::ParseNumber() {
  const Token token = tokens_.Next();
  std::optional<Scalar> value;
  if (token.text.find_first_of(".eE") == absl::string_view::npos) {
    value = ReadNumber<int64_t>(token.text);
  } else {
    value = ReadNumber<double>(token.text);
  }
  if (!value) return tokens_.Error(token, "this is not a number that an i64 or an f64 can hold");
  return Expression{.token = token, .literal = *value};
}

// Parses one item between square brackets: "V2E", "V2E(0)", "K = n", "K - 1" or "K = KHalf + 1".
absl::StatusOr<Expression> ExpressionParser::ParseAccess(const Expression& base) {
  ASSIGN_OR_RETURN(const NodeId x, ToNode(base, std::nullopt));
  const Token name = tokens_.Peek();
  const bool alone =
      !tokens_.Peek(1).Is("=") && !tokens_.Peek(1).Is("+") && !tokens_.Peek(1).Is("-");
  if (alone && (builder_.signature().FindParameter(name.text) != kNone ||
                builder_.signature().FindDimension(name.text) == kNone)) {
    ASSIGN_OR_RETURN(const ParameterId table, ParseParameter());
    ASSIGN_OR_RETURN(const std::optional<int64_t> slot, ParseSlot());
    return Add(base.token, Gather(x, table, slot));
  }
  ASSIGN_OR_RETURN(const DimensionId source, ParseDimension());
  if (alone && builder_.signature().dimensions[source].kind == DimensionKind::kLocal) {
    return tokens_.Error(name, absl::StrCat("there is no table '", name.text, "'"));
  }
  DimensionId dimension = source;
  if (tokens_.Accept("=")) {
    if (tokens_.Peek().kind != TokenKind::kName ||
        builder_.signature().FindDimension(tokens_.Peek().text) == kNone) {
      ASSIGN_OR_RETURN(const NodeId index, ParseNode());
      return Add(base.token, SliceAt(x, source, index));
    }
    ASSIGN_OR_RETURN(dimension, ParseDimension());
  }
  // "K - 1 + n" is read as 0 - 1 + n, and "K + n" as n alone.
  const Token sign = tokens_.Peek();
  absl::StatusOr<Expression> distance =
      tokens_.Accept("+") ? ParseInfix(kComparison)
                          : ContinueInfix({.token = name, .literal = int64_t{0}}, kComparison);
  RETURN_IF_ERROR(distance.status());
  ASSIGN_OR_RETURN(const NodeId by, ToNode(*distance, std::nullopt));
  if (const ScalarType type = builder_.node(by).type;
      sign.Is("-") && IsInteger(type) && !IsSignedInteger(type)) {
    return tokens_.Error(sign, "an unsigned distance cannot be subtracted; cast it to i64");
  }
  return Add(base.token, Shift(x, dimension, source, 0, by));
}

absl::StatusOr<std::optional<int64_t>> ExpressionParser::ParseSlot() {
  if (!tokens_.Accept("(")) return std::nullopt;
  ASSIGN_OR_RETURN(const int64_t slot, ParseInteger());
  RETURN_IF_ERROR(tokens_.Expect(")"));
  return slot;
}

absl::StatusOr<Expression> ExpressionParser::ParseCall(const Token& name) {
  if (const auto op = ReductionNamed(name)) return ParseReduce(name, *op);
  if (const auto type = ScalarTypeNamed(name.text)) return ParseCast(name, *type);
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
    return tokens_.Error(
        name,
        absl::StrCat("there is no function '", name.text, "'",
                     lookup_(name).ok() ? "\n  shifts and gathers take square brackets" : ""));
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
  ASSIGN_OR_RETURN(const NodeId x, ToNode(operand, checked ? std::optional(type) : std::nullopt));
  return Add(name, CastTo(type, x));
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
  RETURN_IF_ERROR(tokens_.Expect(","));
  ASSIGN_OR_RETURN(const DimensionId local, ParseDimension());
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

absl::StatusOr<Range> ExpressionParser::ParseBounds(DimensionId dimension) {
  Range range{.dimension = dimension};
  RETURN_IF_ERROR(tokens_.Expect("="));
  if (!tokens_.Peek().Is(":")) {
    ASSIGN_OR_RETURN(range.start, ParseNode());
  }
  RETURN_IF_ERROR(tokens_.Expect(":"));
  if (!tokens_.Peek().Is(",") && !tokens_.Peek().Is("]")) {
    ASSIGN_OR_RETURN(range.stop, ParseNode());
  }
  return range;
}

absl::StatusOr<DimensionId> ExpressionParser::ParseDimension() {
  ASSIGN_OR_RETURN(const Token name, tokens_.ExpectName("a dimension"));
  const DimensionId id = builder_.signature().FindDimension(name.text);
  if (id != kNone) return id;
  return tokens_.Error(name, absl::StrCat("there is no dimension '", name.text, "'"));
}

absl::StatusOr<ParameterId> ExpressionParser::ParseParameter() {
  ASSIGN_OR_RETURN(const Token name, tokens_.ExpectName("a parameter"));
  const ParameterId id = builder_.signature().FindParameter(name.text);
  if (id != kNone) return id;
  return tokens_.Error(name, absl::StrCat("there is no parameter '", name.text, "'"));
}

absl::StatusOr<ScalarType> ExpressionParser::ParseType() {
  const std::optional<ScalarType> type = ScalarTypeNamed(tokens_.Peek().text);
  if (!type) return tokens_.Expected("a type (bool, i8 to i64, u8 to u64, f32 or f64)");
  tokens_.Next();
  return *type;
}

absl::StatusOr<int64_t> ExpressionParser::ParseInteger() {
  const std::string sign = tokens_.Accept("-") ? "-" : "";
  const auto value = ReadNumber<int64_t>(absl::StrCat(sign, tokens_.Peek().text));
  if (!value) return tokens_.Expected("an integer");
  tokens_.Next();
  return *value;
}

}  // namespace stencild::ir

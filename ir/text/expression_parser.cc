#include "ir/text/expression_parser.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "base/status.h"
#include "base/values/arithmetic.h"
#include "ir/text/syntax.h"

namespace stencild::ir {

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
  if (!type && IsFloat(value.type())) type = options_.real;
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
    if (IsFloat(expression.literal.type())) type = options_.real;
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
  if (StartsRangedReduce()) type_of_terms_ = type;
  ASSIGN_OR_RETURN(const Expression expression, Parse());
  return ToNode(expression, type);
}

bool ExpressionParser::StartsRangedReduce() const {
  return ReductionNamed(tokens_.Peek()) && tokens_.Peek(1).Is("[");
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
  if (StartsRangedReduce()) return ParseRangedReduce(std::exchange(type_of_terms_, std::nullopt));
  const bool is_call = tokens_.Peek(1).Is("(") &&
                       (token.kind == TokenKind::kName || ReductionNamed(token).has_value());
  if (!is_call && token.kind == TokenKind::kName) return names_.Lookup(tokens_.Next());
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
      if (OpenScans(x).Has(source)) WarnOfSlicedScan(name);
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

DimensionSet ExpressionParser::OpenScans(NodeId id) {
  while (open_scans_.size() <= id) {
    const Node& node = builder_.node(static_cast<NodeId>(open_scans_.size()));
    DimensionSet open;
    for (const NodeId operand : node.operands) open = open | open_scans_[operand];
    const bool is_moved = node.kind == NodeKind::kShift && open.Has(node.source_dimension);
    if (node.kind == NodeKind::kScan || is_moved) open = open.With(node.dimension);
    if (node.kind == NodeKind::kRangedScan) open = open.Without(node.dimension);
    open_scans_.push_back(open & node.dimensions);
  }
  return open_scans_[id];
}

void ExpressionParser::WarnOfSlicedScan(const Token& dimension) {
  // A function's body is parsed again for each call.
  if (!options_.warn || !warned_.emplace(dimension.line, dimension.column).second) return;
  const std::string message = absl::StrCat(
      "warning: this slices a scan along its own dimension, and a scan runs only over the levels "
      "that are needed of it\n  state its range, as in 'scan forward [",
      dimension.text, " = 0:n]', or use 'sum_over(x, ", dimension.text, ")' for a column's sum");
  options_.warn(std::string(tokens_.Error(dimension, message).message()));
}

absl::StatusOr<std::optional<int64_t>> ExpressionParser::ParseSlot() {
  if (!tokens_.Accept("(")) return std::nullopt;
  ASSIGN_OR_RETURN(const int64_t slot, ParseInteger());
  RETURN_IF_ERROR(tokens_.Expect(")"));
  return slot;
}

absl::StatusOr<Range> ExpressionParser::ParseBounds(DimensionId dimension) {
  Range range{.dimension = dimension};
  RETURN_IF_ERROR(tokens_.Expect("="));
  if (!tokens_.Peek().Is(":")) {
    ASSIGN_OR_RETURN(range.start, ParseNode());
  }
  if (!tokens_.Accept(":")) return tokens_.Expected("':' and the end of the range, as in 0:1,");
  if (!tokens_.Peek().Is(",") && !tokens_.Peek().Is("]")) {
    ASSIGN_OR_RETURN(range.stop, ParseNode());
  }
  return range;
}

absl::Status ExpressionParser::ParseRanges(
    std::vector<Range>& ranges, absl::FunctionRef<absl::Status(const Token&, Range&)> complete) {
  return tokens_.List("]", [&]() -> absl::Status {
    const Token name = tokens_.Peek();
    ASSIGN_OR_RETURN(const DimensionId dimension, ParseDimension());
    if (std::ranges::count(ranges, dimension, &Range::dimension) != 0) {
      return tokens_.Error(name, absl::StrCat("the domain has two ranges for ", name.text));
    }
    ASSIGN_OR_RETURN(ranges.emplace_back(), ParseBounds(dimension));
    return complete(name, ranges.back());
  });
}

absl::Status ExpressionParser::CompleteRange(const Token& at, ParameterId field, Range& range) {
  for (const auto& [bound, make] : {std::pair(&range.start, &Start), {&range.stop, &Stop}}) {
    if (*bound != kNone) continue;
    ASSIGN_OR_RETURN(const Expression own, Add(at, make(field, range.dimension)));
    *bound = own.node;
  }
  return absl::OkStatus();
}

absl::StatusOr<DimensionId> ExpressionParser::ParseDimension() {
  ASSIGN_OR_RETURN(const Token name, tokens_.ExpectName("a dimension"));
  const DimensionId id = builder_.signature().FindDimension(name.text);
  if (id != kNone) return id;
  return tokens_.Error(name, absl::StrCat("there is no dimension '", name.text, "'"));
}

absl::StatusOr<ParameterId> ExpressionParser::ParseParameter() {
  ASSIGN_OR_RETURN(const Token name, tokens_.ExpectName("a parameter"));
  // A function's own parameter may stand for one of the stencil's.
  if (names_.IsDefined(name)) {
    ASSIGN_OR_RETURN(const Expression value, names_.Lookup(name));
    const Node node = value.is_literal() ? Node() : builder_.node(value.node);
    if (node.kind == NodeKind::kParameter) return node.parameter;
    if (const ParameterId id = names_.FieldHolding(value.node).value_or(kNone); id != kNone)
      return id;
    return tokens_.Error(name, absl::StrCat("this needs one of the stencil's parameters, but '",
                                            name.text, "' is a computed value or a local field"));
  }
  const ParameterId id = builder_.signature().FindParameter(name.text);
  if (id != kNone) return id;
  return tokens_.Error(name, absl::StrCat("there is no parameter '", name.text, "'"));
}

std::optional<ScalarType> ExpressionParser::TypeNamed(absl::string_view name) {
  uses_real_ |= name == "real";
  return name == "real" ? options_.real : ScalarTypeNamed(name);
}

absl::StatusOr<ScalarType> ExpressionParser::ParseType() {
  const std::optional<ScalarType> type = TypeNamed(tokens_.Peek().text);
  if (!type) return tokens_.Expected("a type (bool, i8 to i64, u8 to u64, f32, f64 or real)");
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

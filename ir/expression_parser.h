// Parses the expressions of the text form by precedence climbing, and adds their nodes to a
// Builder. parser.cc parses declarations and statements.

#ifndef STENCILD_IR_EXPRESSION_PARSER_H_
#define STENCILD_IR_EXPRESSION_PARSER_H_

#include <functional>
#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "ir/lexer.h"
#include "stencild/ir/builder.h"

namespace stencild::ir {

// The limit on the nesting of brackets and blocks. It bounds the parser's recursion.
inline constexpr int kMaxNesting = 200;

// Either a node, or a literal number that does not have its final type yet. A literal takes the
// type of the value that it is combined with.
struct Expression {
  Token token;
  NodeId node = kNone;
  // For a literal, its value as an i64 or an f64.
  Scalar literal;
  // True if the literal came from an operator that is folded only for integers, such as `//`.
  // Existing programs use such a value where an i64 is needed, so an exact quotient of it stays an
  // integer, and a cast of it may wrap around.
  bool stays_integer = false;

  bool is_literal() const { return node == kNone; }
};

// Returns the operator of "sum_over", "min_over" or "max_over", or nullopt for any other token.
std::optional<Operator> ReductionNamed(const Token& token);

class ExpressionParser {
 public:
  using Lookup = std::function<absl::StatusOr<Expression>(const Token& name)>;

  ExpressionParser(Tokens& tokens, Builder& builder, Lookup lookup)
      : tokens_(tokens), builder_(builder), lookup_(std::move(lookup)) {}

  absl::StatusOr<Expression> Parse() { return ParseInfix(0); }

  // Parses an expression and returns its node. A literal becomes a constant of `type`, or an i64 or
  // f64 if no type is given.
  absl::StatusOr<NodeId> ParseNode(std::optional<ScalarType> type = std::nullopt);

  // Parses "= start:stop". An omitted bound is kNone.
  absl::StatusOr<Range> ParseBounds(DimensionId dimension);

  absl::StatusOr<DimensionId> ParseDimension();
  absl::StatusOr<ParameterId> ParseParameter();
  absl::StatusOr<ScalarType> ParseType();
  // Parses an integer literal, which may be negative.
  absl::StatusOr<int64_t> ParseInteger();

  // Adds `node` to the builder. Its location, and that of any error, is `token`.
  absl::StatusOr<Expression> Add(const Token& token, Node node);

 private:
  absl::StatusOr<Expression> ParseInfix(int precedence);
  absl::StatusOr<Expression> ContinueInfix(Expression left, int precedence);
  absl::StatusOr<Expression> ParseOperand();
  absl::StatusOr<Expression> ParsePrimary();
  absl::StatusOr<Expression> ParseNumber();
  absl::StatusOr<Expression> ParseAccess(const Expression& base);
  absl::StatusOr<std::optional<int64_t>> ParseSlot();

  // These parse the arguments of a call. They start after the opening parenthesis, and stop before
  // the closing one.
  absl::StatusOr<Expression> ParseCall(const Token& name);
  absl::StatusOr<Expression> ParseCast(const Token& name, ScalarType type);
  absl::StatusOr<Expression> ParseBits(const Token& name);
  absl::StatusOr<Expression> ParseIndex(const Token& name);
  absl::StatusOr<Expression> ParseBound(const Token& name);
  absl::StatusOr<Expression> ParseBroadcast(const Token& name);
  absl::StatusOr<Expression> ParseConcat(const Token& name);
  absl::StatusOr<Expression> ParseReduce(const Token& name, Operator op);

  absl::StatusOr<Expression> Combine(const Token& token, Operator op,
                                     absl::Span<const Expression> operands);
  absl::StatusOr<NodeId> ToNode(const Expression& expression, std::optional<ScalarType> type);
  // Converts the expressions to nodes. Literals take the type of the first expression that is not a
  // literal.
  absl::StatusOr<std::vector<NodeId>> ToNodes(absl::Span<const Expression> expressions);

  Tokens& tokens_;
  Builder& builder_;
  Lookup lookup_;
  int depth_ = 0;
};

}  // namespace stencild::ir

#endif  // STENCILD_IR_EXPRESSION_PARSER_H_

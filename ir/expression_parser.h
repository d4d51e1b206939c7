// The expressions of the text form. parser.cc has the declarations and the statements.

#ifndef STENCILD_IR_EXPRESSION_PARSER_H_
#define STENCILD_IR_EXPRESSION_PARSER_H_

#include <functional>
#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "ir/lexer.h"
#include "stencild/ir/builder.h"

namespace stencild::ir {

// How deep brackets and blocks may nest. It bounds the parser's stack.
inline constexpr int kMaxNesting = 200;

// A node, or a literal number that has yet to take the type of whatever it meets.
struct Expression {
  Token token;
  NodeId node = kNone;
  // An i64 or an f64.
  Scalar literal;
  // The literal came from an operator that only integers fold, such as `//`. Existing programs use
  // such a value where an i64 is needed, so an exact quotient of it stays an integer, and a cast of
  // it may wrap around.
  bool stays_integer = false;

  bool is_literal() const { return node == kNone; }
};

// The operator of "sum_over", "min_over" or "max_over".
std::optional<Operator> ReductionNamed(const Token& token);

class ExpressionParser {
 public:
  using Lookup = std::function<absl::StatusOr<Expression>(const Token& name)>;

  ExpressionParser(Tokens& tokens, Builder& builder, Lookup lookup)
      : tokens_(tokens), builder_(builder), lookup_(std::move(lookup)) {}

  absl::StatusOr<Expression> Parse() { return ParseInfix(0); }

  // An expression as a node. A literal becomes a constant of `type`, or else an i64 or an f64.
  absl::StatusOr<NodeId> ParseNode(std::optional<ScalarType> type = std::nullopt);

  // "= start:stop". A bound that is left out is kNone.
  absl::StatusOr<Range> ParseBounds(DimensionId dimension);

  absl::StatusOr<DimensionId> ParseDimension();
  absl::StatusOr<ParameterId> ParseParameter();
  absl::StatusOr<ScalarType> ParseType();
  // A literal, perhaps negative.
  absl::StatusOr<int64_t> ParseInteger();

  // Adds `node`, and reports an error at `token`.
  absl::StatusOr<Expression> Add(const Token& token, Node node);

 private:
  absl::StatusOr<Expression> ParseInfix(int precedence);
  absl::StatusOr<Expression> ContinueInfix(Expression left, int precedence);
  absl::StatusOr<Expression> ParseOperand();
  absl::StatusOr<Expression> ParsePrimary();
  absl::StatusOr<Expression> ParseNumber();
  absl::StatusOr<Expression> ParseAccess(const Expression& base);
  absl::StatusOr<std::optional<int64_t>> ParseSlot();

  // These start after the opening parenthesis, and stop before the closing one.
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
  // As nodes, where literals take the type of the others.
  absl::StatusOr<std::vector<NodeId>> ToNodes(absl::Span<const Expression> expressions);

  Tokens& tokens_;
  Builder& builder_;
  Lookup lookup_;
  int depth_ = 0;
};

}  // namespace stencild::ir

#endif  // STENCILD_IR_EXPRESSION_PARSER_H_

// Parses the expressions of the text form by precedence climbing, and adds their nodes to a
// Builder. builtin_calls.cc has the part that parses calls.

#ifndef STENCILD_IR_TEXT_EXPRESSION_PARSER_H_
#define STENCILD_IR_TEXT_EXPRESSION_PARSER_H_

#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "ir/text/lexer.h"
#include "ir/text/literals.h"
#include "stencild/ir/builder.h"
#include "stencild/ir/parser.h"

namespace stencild::ir {

// Returns the operator of "sum_over", "min_over" or "max_over", or nullopt for any other token.
std::optional<Operator> ReductionNamed(const Token& token);

class ExpressionParser {
 public:
  // The values and the functions that the text defines.
  class Names {
   public:
    virtual ~Names() = default;
    virtual absl::StatusOr<Expression> Lookup(const Token& name) = 0;
    // Whether a definition gives the name a value, and so hides any parameter of that name.
    virtual bool IsDefined(const Token& name) = 0;
    // As in StatementWriter.
    virtual std::optional<ParameterId> FieldHolding(NodeId id) const = 0;
    virtual bool IsFunction(absl::string_view name) const = 0;
    // Parses the arguments, up to the closing parenthesis, and returns the function's one result.
    virtual absl::StatusOr<Expression> ParseCall(const Token& name) = 0;
  };

  ExpressionParser(Tokens& tokens, Builder& builder, Names& names, const ParseOptions& options)
      : tokens_(tokens), builder_(builder), names_(names), options_(options) {}

  absl::StatusOr<Expression> Parse() { return ParseInfix(0); }

  // Parses an expression and returns its node. A literal becomes a constant of `type`, or an i64 or
  // a `real` if no type is given.
  absl::StatusOr<NodeId> ParseNode(std::optional<ScalarType> type = std::nullopt);

  // Parses "= start:stop". An omitted bound is kNone.
  absl::StatusOr<Range> ParseBounds(DimensionId dimension);
  // Parses a list of ranges, and the closing "]". `complete` deals with the bounds that each omits.
  absl::Status ParseRanges(std::vector<Range>& ranges,
                           absl::FunctionRef<absl::Status(const Token&, Range&)> complete);
  // Replaces the omitted bounds by those of `field`.
  absl::Status CompleteRange(const Token& at, ParameterId field, Range& range);

  absl::StatusOr<DimensionId> ParseDimension();
  absl::StatusOr<ParameterId> ParseParameter();
  absl::StatusOr<ScalarType> ParseType();
  // Parses an integer literal, which may be negative.
  absl::StatusOr<int64_t> ParseInteger();

  // Adds `node` to the builder. Its location, and that of any error, is `token`.
  absl::StatusOr<Expression> Add(const Token& token, Node node);

  // Whether the next tokens are like "sum_over[".
  bool StartsRangedReduce() const;
  // Returns the dimensions along which the value depends on a scan without a stated range.
  DimensionSet OpenScans(NodeId id);
  // Whether the text has named the type `real` so far.
  bool uses_real() const { return uses_real_; }

 private:
  std::optional<ScalarType> TypeNamed(absl::string_view name);
  void WarnOfSlicedScan(const Token& dimension);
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
  absl::StatusOr<Expression> ParseSign(const Token& name);

  // Parses "sum_over[K = 0:n](x)" or "sum_over[x](x * x)". `type` is that of a literal term.
  absl::StatusOr<Expression> ParseRangedReduce(std::optional<ScalarType> type);
  // Returns the fields and tables whose index along `dimension` follows that of the value `x`.
  std::set<ParameterId> FieldsAlong(NodeId x, DimensionId dimension) const;
  // Returns the range of the fields that `x` reads along `dimension`.
  absl::StatusOr<Range> RangeOfFields(const Token& name, NodeId x, DimensionId dimension);

  absl::StatusOr<Expression> Combine(const Token& token, Operator op,
                                     absl::Span<const Expression> operands);
  absl::StatusOr<NodeId> ToNode(const Expression& expression, std::optional<ScalarType> type);
  // Converts the expressions to nodes. Literals take the type of the first expression that is not a
  // literal.
  absl::StatusOr<std::vector<NodeId>> ToNodes(absl::Span<const Expression> expressions);

  Tokens& tokens_;
  Builder& builder_;
  Names& names_;
  const ParseOptions& options_;
  int depth_ = 0;
  bool uses_real_ = false;
  // The type that ParseNode() wants of the reduction with which its expression starts.
  std::optional<ScalarType> type_of_terms_;
  // OpenScans() of the first nodes.
  std::vector<DimensionSet> open_scans_;
  // The line and the column of each warning so far.
  std::set<std::pair<int, int>> warned_;
};

}  // namespace stencild::ir

#endif  // STENCILD_IR_TEXT_EXPRESSION_PARSER_H_

// Parses the parts of a text that name values: constants, functions, and `let` with its loops. It
// answers the expression parser's questions about those names.
//
// The IR has no functions. Each call parses the function's body again, with the parameters standing
// for the call's arguments, so one function serves any types and dimensions.

#ifndef STENCILD_IR_TEXT_DEFINITION_PARSER_H_
#define STENCILD_IR_TEXT_DEFINITION_PARSER_H_

#include <vector>

#include "absl/container/flat_hash_map.h"
#include "ir/text/expression_parser.h"
#include "ir/text/scopes.h"
#include "ir/text/statement_writer.h"

namespace stencild::ir {

class DefinitionParser final : ExpressionParser::Names {
 public:
  DefinitionParser(Tokens& tokens, Builder& builder, StatementWriter& statements,
                   const ParseOptions& options)
      : tokens_(tokens),
        builder_(builder),
        statements_(statements),
        scopes_(tokens, builder.signature()),
        expressions_(tokens, builder, *this, options) {}

  // These start after the keyword.
  absl::Status ParseConstants();
  absl::Status ParseFunction();
  absl::Status ParseLet();

  Scopes& scopes() { return scopes_; }
  ExpressionParser& expressions() { return expressions_; }

 private:
  struct Function {
    std::vector<Token> parameters;
    // These start after the opening brace.
    Tokens body;
    int64_t body_tokens = 0;
    // The number of functions above it.
    int position = 0;
  };
  using Values = std::vector<Expression>;

  absl::StatusOr<Expression> Lookup(const Token& name) override;
  bool IsDefined(const Token& name) override;
  std::optional<ParameterId> FieldHolding(NodeId id) const override {
    return statements_.FieldHolding(id);
  }
  bool IsFunction(absl::string_view name) const override;
  absl::StatusOr<Expression> ParseCall(const Token& name) override;

  // Parses what follows the "=" of a `let` that has `count` names.
  absl::StatusOr<Values> ParseValues(size_t count);
  // Like ParseCall(), for any number of results.
  absl::StatusOr<Values> ParseResults(const Token& name);
  absl::StatusOr<Values> ParseBody(const Function& function, const Values& arguments);
  absl::StatusOr<Values> ParseScan();
  absl::StatusOr<Values> ParseLoop(const Token& keyword, Node loop, std::vector<NodeId> controls);

  Tokens& tokens_;
  Builder& builder_;
  StatementWriter& statements_;
  Scopes scopes_;
  ExpressionParser expressions_;
  absl::flat_hash_map<absl::string_view, Function> functions_;
  // The function whose body is being parsed, or null.
  const Function* caller_ = nullptr;
  // The tokens of the bodies of all calls so far.
  int64_t called_tokens_ = 0;
};

}  // namespace stencild::ir

#endif  // STENCILD_IR_TEXT_DEFINITION_PARSER_H_

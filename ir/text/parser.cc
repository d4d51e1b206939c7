#include "stencild/ir/parser.h"

#include <algorithm>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/status.h"
#include "base/text.h"
#include "ir/text/definition_parser.h"
#include "ir/text/lexer.h"
#include "ir/text/statement_writer.h"
#include "stencild/ir/builder.h"

namespace stencild::ir {
namespace {

// Returns why the language has no statement that starts with `word`, if another language has one.
std::optional<absl::string_view> WhyNoStatement(absl::string_view word) {
  if (word == "for" || word == "do") {
    return "a stencil has no loop over indices or steps\n  an assignment covers a range, as in "
           "'out[K = 1:n] = ...', a 'scan' runs along a column, and a job repeats steps";
  }
  if (word == "while") return "a 'while' gives values, as in 'let x = while (x = 1) {...};'";
  if (word == "function" || word == "const") return "declare this before 'stencil'";
  if (word == "return") return "a stencil returns nothing; assign to a field parameter";
  return std::nullopt;
}

// Parses the declarations and the statements.
class Parser {
 public:
  Parser(const Tokens& tokens, const ParseOptions& options)
      : tokens_(tokens), options_(options), definitions_(tokens_, builder_, statements_, options) {}

  absl::StatusOr<Program> Parse() && {
    while (!tokens_.AcceptWord("stencil")) {
      RETURN_IF_ERROR(tokens_.AcceptWord("const")      ? definitions_.ParseConstants()
                      : tokens_.AcceptWord("function") ? definitions_.ParseFunction()
                                                       : ParseDimensions());
    }
    ASSIGN_OR_RETURN(const Token name, tokens_.ExpectName("the stencil's name"));
    RETURN_IF_ERROR(tokens_.Expect("("));
    RETURN_IF_ERROR(tokens_.List(")", [&] { return ParseParameter(); }));
    RETURN_IF_ERROR(ParseBlock());
    if (const Token next = tokens_.Peek(); next.text == "function" || next.text == "const") {
      return tokens_.Error(next, WhyNoStatement(next.text).value_or(""));
    }
    if (tokens_.Peek().kind != TokenKind::kEnd) return tokens_.Expected("the end of the file");
    if (options_.real != ScalarType::kF64 && !expressions_.uses_real()) {
      return tokens_.Error(name, absl::StrCat("'real' is to be ", Name(options_.real),
                                              ", but the program never uses the type 'real'"));
    }
    absl::StatusOr<Program> program = std::move(builder_).Finish();
    RETURN_IF_ERROR(tokens_.Locate(name, program.status()));
    program->name = std::string(name.text);
    return program;
  }

 private:
  // horizontal I, J;  periodic X;  vertical K;  local V2E(6);
  absl::Status ParseDimensions() {
    DimensionKind kind = DimensionKind::kHorizontal;
    bool periodic = false;
    if (tokens_.AcceptWord("vertical")) {
      kind = DimensionKind::kVertical;
    } else if (tokens_.AcceptWord("local")) {
      kind = DimensionKind::kLocal;
    } else if (tokens_.AcceptWord("periodic")) {
      periodic = true;
    } else if (!tokens_.AcceptWord("horizontal")) {
      return tokens_.Expected(
          "'horizontal', 'periodic', 'vertical', 'local', 'const', 'function' or 'stencil'");
    }
    return tokens_.List(";", [&]() -> absl::Status {
      ASSIGN_OR_RETURN(const Token name, tokens_.ExpectName("a dimension's name"));
      Dimension dimension{.name = std::string(name.text), .kind = kind, .periodic = periodic};
      if (tokens_.Accept("(")) {
        ASSIGN_OR_RETURN(const int64_t size, expressions_.ParseInteger());
        dimension.size = static_cast<int>(std::clamp<int64_t>(size, -1, kMaxNeighbours + 1));
        RETURN_IF_ERROR(tokens_.Expect(")"));
      }
      return tokens_.Locate(name, builder_.AddDimension(std::move(dimension)).status());
    });
  }

  // dt: f64    theta: f64[Cell, K]    V2E: i32[Vertex, V2E] -> Edge skip -1
  absl::Status ParseParameter() {
    ASSIGN_OR_RETURN(const Token name, tokens_.ExpectName("a parameter's name"));
    if (scopes_.Find(name).value_or(std::nullopt)) {
      return tokens_.Error(name, absl::StrCat("'", name.text, "' is a constant already"));
    }
    RETURN_IF_ERROR(tokens_.Expect(":"));
    ASSIGN_OR_RETURN(Parameter parameter, ParseTypeOf(name));
    if (tokens_.Accept("->")) {
      parameter.kind = ParameterKind::kTable;
      ASSIGN_OR_RETURN(parameter.target, expressions_.ParseDimension());
      if (tokens_.AcceptWord("skip")) {
        ASSIGN_OR_RETURN(parameter.skip_value, expressions_.ParseInteger());
      }
    }
    return tokens_.Locate(name, builder_.AddParameter(std::move(parameter)).status());
  }

  // f64    f64[Cell, K]
  absl::StatusOr<Parameter> ParseTypeOf(const Token& name) {
    Parameter parameter{.name = std::string(name.text), .kind = ParameterKind::kScalar};
    ASSIGN_OR_RETURN(parameter.type, expressions_.ParseType());
    if (!tokens_.Accept("[")) return parameter;
    parameter.kind = ParameterKind::kField;
    RETURN_IF_ERROR(tokens_.List("]", [&]() -> absl::Status {
      ASSIGN_OR_RETURN(parameter.dimensions.emplace_back(), expressions_.ParseDimension());
      return absl::OkStatus();
    }));
    return parameter;
  }

  absl::Status ParseBlock() {
    RETURN_IF_ERROR(scopes_.Open());
    RETURN_IF_ERROR(tokens_.Expect("{"));
    // The declaration that has made the statements merge, if it is in this block.
    std::optional<Token> first_field;
    while (!tokens_.Accept("}")) {
      const Token first = tokens_.Peek();
      if (tokens_.Accept("let")) {
        RETURN_IF_ERROR(definitions_.ParseLet());
      } else if (first.Is("if")) {
        RETURN_IF_ERROR(ParseIf());
      } else if (first.kind != TokenKind::kName) {
        return tokens_.Expected("'let', 'field', 'if', an assignment or '}'");
      } else if (tokens_.Peek(1).kind == TokenKind::kName && tokens_.AcceptWord("field")) {
        if (!statements_.is_merging()) first_field = first;
        RETURN_IF_ERROR(ParseLocalFields());
      } else {
        RETURN_IF_ERROR(ParseAssignments());
      }
    }
    scopes_.Close();
    if (!first_field) return absl::OkStatus();
    return At(*first_field, [&] { return statements_.Flush(); });
  }

  absl::Status ParseIf() {
    const Token keyword = tokens_.Next();
    ASSIGN_OR_RETURN(const NodeId condition, expressions_.ParseNode());
    RETURN_IF_ERROR(tokens_.Locate(keyword, statements_.If(condition)));
    RETURN_IF_ERROR(ParseBlock());
    if (tokens_.Accept("else")) {
      RETURN_IF_ERROR(tokens_.Locate(keyword, statements_.Else()));
      RETURN_IF_ERROR(ParseBlock());
    }
    return tokens_.Locate(keyword, statements_.End());
  }

  // field flux, tendency: f64[I, K];
  absl::Status ParseLocalFields() {
    std::vector<Token> names;
    do {
      ASSIGN_OR_RETURN(names.emplace_back(), tokens_.ExpectName("a field's name"));
    } while (tokens_.Accept(","));
    RETURN_IF_ERROR(tokens_.Expect(":"));
    ASSIGN_OR_RETURN(const Parameter declared, ParseTypeOf(names[0]));
    if (declared.kind != ParameterKind::kField) return tokens_.Expected("'['");
    // This applies the rules for a field parameter.
    Signature trial = {.dimensions = builder_.signature().dimensions};
    RETURN_IF_ERROR(tokens_.Locate(names[0], trial.Add(declared)));
    for (const Token& name : names) {
      const auto local = statements_.Declare(declared.type, DimensionSet(declared.dimensions));
      RETURN_IF_ERROR(tokens_.Locate(name, local.status()));
      RETURN_IF_ERROR(scopes_.Define(name, {.local = *local}));
    }
    return tokens_.Expect(";");
  }

  // a[I = 1:n] = x, b = y;
  absl::Status ParseAssignments() {
    const Token first = tokens_.Peek();
    std::vector<StatementWriter::Write> writes;
    do {
      ASSIGN_OR_RETURN(writes.emplace_back(), ParseWrite());
    } while (tokens_.Accept(","));
    RETURN_IF_ERROR(tokens_.Expect(";"));
    for (const auto& [assignment, local] : writes) {
      if (local == kNone) scopes_.NoteWrite(assignment.target);
    }
    return At(first, [&] { return statements_.Assign(std::move(writes)); });
  }

  absl::StatusOr<StatementWriter::Write> ParseWrite() {
    const Token name = tokens_.Peek();
    if (name.kind == TokenKind::kName && builder_.signature().FindParameter(name.text) == kNone) {
      ASSIGN_OR_RETURN(const std::optional<Scopes::Meaning> meaning, scopes_.Find(name));
      if (meaning && meaning->local != kNone) return ParseLocalAssignment(meaning->local);
      if (meaning) {
        return tokens_.Error(name, absl::StrCat("only a field can be assigned, and '", name.text,
                                                "' names a value\n  declare it with 'field'"));
      }
      if (const auto why = WhyNoStatement(name.text)) return tokens_.Error(name, *why);
    }
    ASSIGN_OR_RETURN(Assignment assignment, ParseAssignment());
    return StatementWriter::Write{std::move(assignment)};
  }

  absl::StatusOr<Assignment> ParseAssignment() {
    Assignment assignment;
    ASSIGN_OR_RETURN(assignment.target, expressions_.ParseParameter());
    const Parameter& target = builder_.signature().parameters[assignment.target];
    if (tokens_.Accept("[")) {
      RETURN_IF_ERROR(
          expressions_.ParseRanges(assignment.domain, [&](const Token& at, Range& range) {
            return expressions_.CompleteRange(at, assignment.target, range);
          }));
    }
    RETURN_IF_ERROR(tokens_.Expect("="));
    // A reduction straight into a field without dimensions needs no temporary.
    const bool may_reduce =
        expressions_.StartsRangedReduce() && target.dimensions.empty() && !statements_.is_merging();
    ASSIGN_OR_RETURN(assignment.value, expressions_.ParseNode(target.type));
    const Node& value = builder_.node(assignment.value);
    if (!may_reduce || value.kind != NodeKind::kRangedReduce) return assignment;
    return Assignment{assignment.target, value.operands[0], value.ranges(), value.op};
  }

  absl::StatusOr<StatementWriter::Write> ParseLocalAssignment(int local) {
    const Token name = tokens_.Next();
    const StatementWriter::LocalField field = statements_.local(local);
    const auto lacks = [&](const Token& at, DimensionId id) {
      return tokens_.Error(at, absl::StrCat("'", name.text, "' has no dimension ",
                                            builder_.signature().dimensions[id].name));
    };
    // A local field has no bounds of its own.
    const auto complete = [&](const Token& at, Range& range) -> absl::Status {
      if (!field.dimensions.Has(range.dimension)) return lacks(at, range.dimension);
      for (const auto& [bound, open] :
           {std::pair(&range.start, -kUnbounded), {&range.stop, kUnbounded}}) {
        if (*bound != kNone) continue;
        ASSIGN_OR_RETURN(const Expression constant, expressions_.Add(at, Constant(open)));
        *bound = constant.node;
      }
      return absl::OkStatus();
    };
    Assignment assignment;
    if (tokens_.Accept("[")) RETURN_IF_ERROR(expressions_.ParseRanges(assignment.domain, complete));
    RETURN_IF_ERROR(tokens_.Expect("="));
    ASSIGN_OR_RETURN(assignment.value, expressions_.ParseNode(field.type));

    const Node& value = builder_.node(assignment.value);
    if (value.type != field.type) {
      return tokens_.Error(name, absl::StrCat("'", name.text, "' holds ", Name(field.type),
                                              " but the value is ", Name(value.type), "; cast it"));
    }
    if (const DimensionSet extra = value.dimensions - field.dimensions; !extra.empty()) {
      return lacks(name, extra.ids()[0]);
    }
    if (!expressions_.OpenScans(assignment.value).empty()) {
      return tokens_.Error(name,
                           "a local field has no range for a scan to run over\n  state the scan's "
                           "range, as in 'scan forward [K = 0:n]'");
    }
    return StatementWriter::Write{std::move(assignment), local};
  }

  // Runs `action`, whose nodes, statements and error are located at `token`.
  absl::Status At(const Token& token, absl::FunctionRef<absl::Status()> action) {
    builder_.SetLocation(tokens_.file(), token.line, token.column);
    return tokens_.Locate(token, action());
  }

  Tokens tokens_;
  const ParseOptions& options_;
  Builder builder_;
  StatementWriter statements_{builder_};
  DefinitionParser definitions_;
  Scopes& scopes_ = definitions_.scopes();
  ExpressionParser& expressions_ = definitions_.expressions();
};

}  // namespace

absl::StatusOr<Program> Parse(absl::string_view text, absl::string_view file) {
  return Parse(text, file, {});
}

absl::StatusOr<Program> Parse(absl::string_view text, absl::string_view file,
                              const ParseOptions& options) {
  if (!IsFloat(options.real)) return Invalid("'real' must be f32 or f64");
  if (text.size() > kMaxTextBytes) {
    return Invalid(file, ": a program's text may have at most ", kMaxTextBytes >> 20, " MiB");
  }
  const std::string normalized = NormalizeText(text);
  ASSIGN_OR_RETURN(const Tokens tokens, Tokens::Split(normalized, file));
  return Parser(tokens, options).Parse();
}

}  // namespace stencild::ir

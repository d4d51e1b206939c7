#include "stencild/ir/parser.h"

#include <algorithm>
#include <bitset>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "base/status.h"
#include "base/text.h"
#include "ir/diagnostic.h"
#include "ir/expression_parser.h"
#include "ir/lexer.h"
#include "stencild/ir/builder.h"

namespace stencild::ir {
namespace {

using ParameterSet = std::bitset<kMaxParameters>;

// The value that a `let` gives to a name.
struct Binding {
  Expression value;
  // The fields that the value reads, and the number of assignments before the `let`.
  ParameterSet reads;
  size_t writes_before = 0;
};

class Parser {
 public:
  explicit Parser(const Tokens& tokens)
      : tokens_(tokens),
        expressions_(tokens_, builder_, [this](const Token& name) { return Lookup(name); }) {}

  absl::StatusOr<Program> Parse() && {
    while (!tokens_.AcceptWord("stencil")) RETURN_IF_ERROR(ParseDimensions());
    ASSIGN_OR_RETURN(const Token name, tokens_.ExpectName("the stencil's name"));
    RETURN_IF_ERROR(tokens_.Expect("("));
    RETURN_IF_ERROR(tokens_.List(")", [&] { return ParseParameter(); }));
    RETURN_IF_ERROR(ParseBlock());
    if (tokens_.Peek().kind != TokenKind::kEnd) return tokens_.Expected("the end of the file");
    absl::StatusOr<Program> program = std::move(builder_).Finish();
    RETURN_IF_ERROR(tokens_.Locate(name, program.status()));
    program->name = std::string(name.text);
    return program;
  }

 private:
  // horizontal I, J;  vertical K;  local V2E(6);
  absl::Status ParseDimensions() {
    DimensionKind kind = DimensionKind::kHorizontal;
    if (tokens_.AcceptWord("vertical")) {
      kind = DimensionKind::kVertical;
    } else if (tokens_.AcceptWord("local")) {
      kind = DimensionKind::kLocal;
    } else if (!tokens_.AcceptWord("horizontal")) {
      return tokens_.Expected("'horizontal', 'vertical', 'local' or 'stencil'");
    }
    return tokens_.List(";", [&]() -> absl::Status {
      ASSIGN_OR_RETURN(const Token name, tokens_.ExpectName("a dimension's name"));
      Dimension dimension{std::string(name.text), kind};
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
    RETURN_IF_ERROR(tokens_.Expect(":"));
    Parameter parameter{.name = std::string(name.text), .kind = ParameterKind::kScalar};
    ASSIGN_OR_RETURN(parameter.type, expressions_.ParseType());
    if (tokens_.Accept("[")) {
      parameter.kind = ParameterKind::kField;
      RETURN_IF_ERROR(tokens_.List("]", [&]() -> absl::Status {
        ASSIGN_OR_RETURN(parameter.dimensions.emplace_back(), expressions_.ParseDimension());
        return absl::OkStatus();
      }));
    }
    if (tokens_.Accept("->")) {
      parameter.kind = ParameterKind::kTable;
      ASSIGN_OR_RETURN(parameter.target, expressions_.ParseDimension());
      if (tokens_.AcceptWord("skip")) {
        ASSIGN_OR_RETURN(parameter.skip_value, expressions_.ParseInteger());
      }
    }
    return tokens_.Locate(name, builder_.AddParameter(std::move(parameter)).status());
  }

  absl::Status ParseBlock() {
    RETURN_IF_ERROR(OpenScope());
    while (!tokens_.Accept("}")) {
      if (tokens_.Accept("let")) {
        RETURN_IF_ERROR(ParseLet());
      } else if (tokens_.Peek().Is("if")) {
        RETURN_IF_ERROR(ParseIf());
      } else if (tokens_.Peek().kind == TokenKind::kName) {
        RETURN_IF_ERROR(ParseAssignments());
      } else {
        return tokens_.Expected("'let', 'if', an assignment or '}'");
      }
    }
    CloseScope();
    return absl::OkStatus();
  }

  absl::Status ParseIf() {
    const Token keyword = tokens_.Next();
    ASSIGN_OR_RETURN(const NodeId condition, expressions_.ParseNode());
    RETURN_IF_ERROR(tokens_.Locate(keyword, builder_.If(condition)));
    RETURN_IF_ERROR(ParseBlock());
    if (tokens_.Accept("else")) {
      RETURN_IF_ERROR(tokens_.Locate(keyword, builder_.Else()));
      RETURN_IF_ERROR(ParseBlock());
    }
    return tokens_.Locate(keyword, builder_.End());
  }

  // let name = value;    let a, b = scan ...;
  absl::Status ParseLet() {
    std::vector<Token> names;
    do {
      ASSIGN_OR_RETURN(names.emplace_back(), tokens_.ExpectName("a name"));
    } while (tokens_.Accept(","));
    RETURN_IF_ERROR(tokens_.Expect("="));

    const ParameterSet outer_reads = std::exchange(reads_, {});
    std::vector<Expression> values(1);
    if (tokens_.Peek().Is("scan")) {
      ASSIGN_OR_RETURN(values, ParseScan());
    } else if (tokens_.Peek().text == "while" && tokens_.Peek(1).Is("(")) {
      ASSIGN_OR_RETURN(values, ParseLoop(tokens_.Next(), {.kind = NodeKind::kWhile}, {}));
    } else {
      ASSIGN_OR_RETURN(values[0], expressions_.Parse());
    }
    if (values.size() != names.size()) {
      return tokens_.Error(names[0], absl::StrCat("the number of names is ", names.size(),
                                                  ", but that of values is ", values.size()));
    }
    for (int i = 0; i < names.size(); ++i) RETURN_IF_ERROR(Bind(names[i], values[i]));
    reads_ |= outer_reads;
    return tokens_.Expect(";");
  }

  // scan forward K (...) {...}    scan backward [K = 1:n] (...) {...}
  absl::StatusOr<std::vector<Expression>> ParseScan() {
    const Token keyword = tokens_.Next();
    Node scan = {.kind = NodeKind::kScan, .backward = tokens_.AcceptWord("backward")};
    if (!scan.backward && !tokens_.AcceptWord("forward")) {
      return tokens_.Expected("'forward' or 'backward'");
    }
    const bool has_range = tokens_.Accept("[");
    ASSIGN_OR_RETURN(scan.dimension, expressions_.ParseDimension());
    if (!has_range) return ParseLoop(keyword, scan, {});

    scan.kind = NodeKind::kRangedScan;
    ASSIGN_OR_RETURN(const Range range, expressions_.ParseBounds(scan.dimension));
    if (range.start == kNone || range.stop == kNone) {
      return tokens_.Error(keyword, "the range of a scan needs both bounds");
    }
    RETURN_IF_ERROR(tokens_.Expect("]"));
    return ParseLoop(keyword, scan, {range.start, range.stop});
  }

  // Parses the carries and the body of `loop`, and returns its results.
  //
  //   (sum = 0.0) { let ...; yield sum + x; }    (n = 0) { yield n + 1 if x[K + n] > 0; }
  absl::StatusOr<std::vector<Expression>> ParseLoop(const Token& keyword, Node loop,
                                                    std::vector<NodeId> controls) {
    RETURN_IF_ERROR(tokens_.Expect("("));
    std::vector<Expression> carries;
    RETURN_IF_ERROR(tokens_.List(")", [&]() -> absl::Status {
      ASSIGN_OR_RETURN(const Token name, tokens_.ExpectName("a carry's name"));
      RETURN_IF_ERROR(tokens_.Expect("="));
      ASSIGN_OR_RETURN(const NodeId initial, expressions_.ParseNode());
      ASSIGN_OR_RETURN(carries.emplace_back(), expressions_.Add(name, Carry(initial)));
      loop.operands.push_back(carries.back().node);
      return absl::OkStatus();
    }));
    if (carries.empty()) {
      return tokens_.Error(keyword, absl::StrCat("a ", keyword.text, " needs at least one carry"));
    }

    RETURN_IF_ERROR(OpenScope());
    for (const Expression& carry : carries) RETURN_IF_ERROR(Bind(carry.token, carry));
    while (tokens_.Accept("let")) RETURN_IF_ERROR(ParseLet());
    for (const Expression& carry : carries) {
      RETURN_IF_ERROR(tokens_.Expect(&carry == carries.data() ? "yield" : ","));
      ASSIGN_OR_RETURN(loop.operands.emplace_back(),
                       expressions_.ParseNode(builder_.node(carry.node).type));
    }
    if (loop.kind == NodeKind::kWhile) {
      RETURN_IF_ERROR(tokens_.Expect("if"));
      ASSIGN_OR_RETURN(controls.emplace_back(), expressions_.ParseNode());
    }
    RETURN_IF_ERROR(tokens_.Expect(";"));
    RETURN_IF_ERROR(tokens_.Expect("}"));
    CloseScope();

    loop.operands.insert(loop.operands.end(), controls.begin(), controls.end());
    ASSIGN_OR_RETURN(const Expression added, expressions_.Add(keyword, std::move(loop)));
    std::vector<Expression> results(carries.size());
    for (int i = 0; i < results.size(); ++i) {
      ASSIGN_OR_RETURN(results[i], expressions_.Add(keyword, ScanResult(added.node, i)));
    }
    return results;
  }

  // a[I = 1:n] = x, b = y;
  absl::Status ParseAssignments() {
    const Token first = tokens_.Peek();
    std::vector<Assignment> assignments;
    do {
      ASSIGN_OR_RETURN(assignments.emplace_back(), ParseAssignment());
    } while (tokens_.Accept(","));
    RETURN_IF_ERROR(tokens_.Expect(";"));
    for (const Assignment& assignment : assignments) writes_.push_back(assignment.target);
    builder_.SetLocation(tokens_.file(), first.line, first.column);
    return tokens_.Locate(first, builder_.Assign(std::move(assignments)));
  }

  absl::StatusOr<Assignment> ParseAssignment() {
    Assignment assignment;
    ASSIGN_OR_RETURN(assignment.target, expressions_.ParseParameter());
    const ScalarType type = builder_.signature().parameters[assignment.target].type;
    if (tokens_.Accept("[")) RETURN_IF_ERROR(ParseDomain(assignment.target, assignment.domain));
    RETURN_IF_ERROR(tokens_.Expect("="));
    if (!ReductionNamed(tokens_.Peek()) || !tokens_.Peek(1).Is("[")) {
      ASSIGN_OR_RETURN(assignment.value, expressions_.ParseNode(type));
      return assignment;
    }
    // total = sum_over[Cell = 0:n](x)    total = sum_over[x](x * x)
    assignment.reduction = ReductionNamed(tokens_.Next());
    tokens_.Next();
    RETURN_IF_ERROR(tokens_.Peek(1).Is("]") ? ParseDomainOfField(assignment.domain)
                                            : ParseDomain(kNone, assignment.domain));
    RETURN_IF_ERROR(tokens_.Expect("("));
    ASSIGN_OR_RETURN(assignment.value, expressions_.ParseNode(type));
    RETURN_IF_ERROR(tokens_.Expect(")"));
    return assignment;
  }

  // Parses a list of ranges, and the closing "]". An omitted bound defaults to that of `field`.
  absl::Status ParseDomain(ParameterId field, std::vector<Range>& domain) {
    return tokens_.List("]", [&]() -> absl::Status {
      const Token name = tokens_.Peek();
      ASSIGN_OR_RETURN(const DimensionId dimension, expressions_.ParseDimension());
      ASSIGN_OR_RETURN(domain.emplace_back(), expressions_.ParseBounds(dimension));
      return CompleteRange(name, field, domain.back());
    });
  }

  absl::Status ParseDomainOfField(std::vector<Range>& domain) {
    const Token name = tokens_.Peek();
    ASSIGN_OR_RETURN(const ParameterId field, expressions_.ParseParameter());
    for (const DimensionId dimension : builder_.signature().parameters[field].dimensions) {
      domain.push_back({.dimension = dimension});
      RETURN_IF_ERROR(CompleteRange(name, field, domain.back()));
    }
    return tokens_.Expect("]");
  }

  absl::Status CompleteRange(const Token& at, ParameterId field, Range& range) {
    for (const auto& [bound, make] : {std::pair(&range.start, &Start), {&range.stop, &Stop}}) {
      if (*bound != kNone) continue;
      if (field == kNone) return tokens_.Error(at, "the range of a reduction needs both bounds");
      ASSIGN_OR_RETURN(const Expression own, expressions_.Add(at, make(field, range.dimension)));
      *bound = own.node;
    }
    return absl::OkStatus();
  }

  absl::Status OpenScope() {
    if (scopes_.size() == kMaxNesting)
      return tokens_.Error(tokens_.Peek(), "blocks nest too deeply");
    scopes_.emplace_back();
    return tokens_.Expect("{");
  }

  void CloseScope() {
    for (const absl::string_view name : scopes_.back()) bindings_[name].pop_back();
    scopes_.pop_back();
  }

  absl::Status Bind(const Token& name, const Expression& value) {
    if (builder_.signature().FindParameter(name.text) != kNone) {
      return tokens_.Error(name, absl::StrCat("'", name.text,
                                              "' is a parameter; choose another "
                                              "name, or drop 'let' to assign to it"));
    }
    bindings_[name.text].push_back({value, reads_, writes_.size()});
    scopes_.back().push_back(name.text);
    return absl::OkStatus();
  }

  absl::StatusOr<Expression> Lookup(const Token& name) {
    const auto found = bindings_.find(name.text);
    if (found == bindings_.end() || found->second.empty()) {
      const ParameterId parameter = builder_.signature().FindParameter(name.text);
      if (parameter == kNone) {
        return tokens_.Error(name, absl::StrCat("there is no value called '", name.text, "'"));
      }
      reads_.set(parameter);
      return expressions_.Add(name, Read(parameter));
    }
    // A `let` names an expression, not a copy of its value. Using it after one of its fields was
    // assigned would read the new contents, which would surprise the author, so that is an error.
    const Binding& binding = found->second.back();
    for (size_t i = binding.writes_before; i < writes_.size(); ++i) {
      if (!binding.reads.test(writes_[i])) continue;
      return tokens_.Error(
          name, absl::StrCat("'", name.text, "' reads '",
                             builder_.signature().parameters[writes_[i]].name,
                             "', which has been assigned since\n  join the assignments with a "
                             "comma to use the old contents, or repeat the 'let' to use the new"));
    }
    reads_ |= binding.reads;
    return Expression{name, binding.value.node, binding.value.literal, binding.value.stays_integer};
  }

  Tokens tokens_;
  Builder builder_;
  ExpressionParser expressions_;

  // `bindings_` has the bindings of each name, outermost first. `scopes_` has the names that each
  // open block has bound.
  absl::flat_hash_map<absl::string_view, std::vector<Binding>> bindings_;
  std::vector<std::vector<absl::string_view>> scopes_;
  // The fields that the current `let` has read, and the target of each assignment so far.
  ParameterSet reads_;
  std::vector<ParameterId> writes_;
};

}  // namespace

absl::StatusOr<Program> Parse(absl::string_view text, absl::string_view file) {
  if (text.size() > kMaxTextBytes) {
    return Invalid(file, ": a program's text may have at most ", kMaxTextBytes >> 20, " MiB");
  }
  const std::string normalized = NormalizeText(text);
  ASSIGN_OR_RETURN(const Tokens tokens, Tokens::Split(normalized, file));
  return Parser(tokens).Parse();
}

}  // namespace stencild::ir

#include "ir/text/definition_parser.h"

#include <algorithm>
#include <numbers>
#include <utility>

#include "base/status.h"

namespace stencild::ir {
namespace {

// Functions that each call the one above twice would otherwise take exponential time.
constexpr int64_t kMostCalledTokens = 10'000'000;

}  // namespace

// const g = 9.81, day = 24 * 3600;
absl::Status DefinitionParser::ParseConstants() {
  return tokens_.List(";", [&]() -> absl::Status {
    ASSIGN_OR_RETURN(const Token name, tokens_.ExpectName("a constant's name"));
    RETURN_IF_ERROR(tokens_.Expect("="));
    ASSIGN_OR_RETURN(const Expression value, expressions_.Parse());
    return scopes_.Define(name, {value});
  });
}

// function mean(a, b) { let sum = a + b; return sum / 2; }
absl::Status DefinitionParser::ParseFunction() {
  ASSIGN_OR_RETURN(const Token name, tokens_.ExpectName("a function's name"));
  RETURN_IF_ERROR(tokens_.Expect("("));
  std::vector<Token> parameters;
  RETURN_IF_ERROR(tokens_.List(")", [&]() -> absl::Status {
    ASSIGN_OR_RETURN(const Token parameter, tokens_.ExpectName("a parameter's name"));
    if (tokens_.Peek().Is(":")) {
      return tokens_.Error(tokens_.Peek(),
                           "a function's parameters take the types of its arguments");
    }
    if (parameters.size() == kMaxParameters) {
      return tokens_.Error(parameter, "the function has too many parameters");
    }
    if (std::ranges::count(parameters, parameter.text, &Token::text) != 0) {
      return tokens_.Error(parameter,
                           absl::StrCat("the parameter '", parameter.text, "' is declared twice"));
    }
    parameters.push_back(parameter);
    return absl::OkStatus();
  }));
  RETURN_IF_ERROR(tokens_.Expect("{"));
  Function function = {std::move(parameters), tokens_, 0, static_cast<int>(functions_.size())};
  for (int depth = 1; depth > 0; ++function.body_tokens) {
    const Token token = tokens_.Next();
    if (token.kind == TokenKind::kEnd)
      return tokens_.Error(name, "this function has no closing '}'");
    depth += token.Is("{") ? 1 : token.Is("}") ? -1 : 0;
  }
  if (functions_.emplace(name.text, std::move(function)).second) return absl::OkStatus();
  return tokens_.Error(name, absl::StrCat("the function '", name.text, "' is declared twice"));
}

// let name = value;    let a, b = scan ...;    let a, b = f(x);
absl::Status DefinitionParser::ParseLet() {
  std::vector<Token> names;
  do {
    ASSIGN_OR_RETURN(names.emplace_back(), tokens_.ExpectName("a name"));
  } while (tokens_.Accept(","));
  RETURN_IF_ERROR(tokens_.Expect("="));

  const Scopes::ParameterSet outer_reads = std::exchange(scopes_.reads(), {});
  ASSIGN_OR_RETURN(const Values values, ParseValues(names.size()));
  if (values.size() != names.size()) {
    return tokens_.Error(names[0], absl::StrCat("the number of names is ", names.size(),
                                                ", but that of values is ", values.size()));
  }
  for (int i = 0; i < names.size(); ++i) RETURN_IF_ERROR(scopes_.Define(names[i], {values[i]}));
  scopes_.reads() |= outer_reads;
  return tokens_.Expect(";");
}

absl::StatusOr<std::vector<Expression>> DefinitionParser::ParseValues(size_t count) {
  const Token first = tokens_.Peek();
  const bool is_call = first.kind == TokenKind::kName && tokens_.Peek(1).Is("(");
  if (first.Is("scan")) return ParseScan();
  if (is_call && first.text == "while") {
    return ParseLoop(tokens_.Next(), {.kind = NodeKind::kWhile}, {});
  }
  if (count > 1 && is_call && IsFunction(first.text)) {
    tokens_.Next();
    tokens_.Next();
    ASSIGN_OR_RETURN(Values results, ParseResults(first));
    RETURN_IF_ERROR(tokens_.Expect(")"));
    return results;
  }
  ASSIGN_OR_RETURN(const Expression value, expressions_.Parse());
  return Values{value};
}

// scan forward K (...) {...}    scan backward [K = 1:n] (...) {...}
absl::StatusOr<std::vector<Expression>> DefinitionParser::ParseScan() {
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
absl::StatusOr<std::vector<Expression>> DefinitionParser::ParseLoop(const Token& keyword, Node loop,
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

  RETURN_IF_ERROR(scopes_.Open());
  RETURN_IF_ERROR(tokens_.Expect("{"));
  for (const Expression& carry : carries) RETURN_IF_ERROR(scopes_.Define(carry.token, {carry}));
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
  scopes_.Close();

  loop.operands.insert(loop.operands.end(), controls.begin(), controls.end());
  ASSIGN_OR_RETURN(const Expression added, expressions_.Add(keyword, std::move(loop)));
  std::vector<Expression> results(carries.size());
  for (int i = 0; i < results.size(); ++i) {
    ASSIGN_OR_RETURN(results[i], expressions_.Add(keyword, ScanResult(added.node, i)));
  }
  return results;
}

absl::StatusOr<Expression> DefinitionParser::Lookup(const Token& name) {
  ASSIGN_OR_RETURN(const std::optional<Scopes::Meaning> meaning, scopes_.Find(name));
  if (meaning) {
    Expression value = meaning->value;
    if (meaning->local != kNone) value.node = statements_.local(meaning->local).value;
    value.token = name;
    return value;
  }
  if (const ParameterId id = builder_.signature().FindParameter(name.text); id != kNone) {
    scopes_.NoteRead(id);
    builder_.SetLocation(tokens_.file(), name.line, name.column);
    const absl::StatusOr<NodeId> node = statements_.Read(id);
    RETURN_IF_ERROR(tokens_.Locate(name, node.status()));
    return Expression{name, *node};
  }
  if (name.text == "pi") return Expression{.token = name, .literal = std::numbers::pi};
  return tokens_.Error(name, absl::StrCat("there is no value called '", name.text, "'"));
}

bool DefinitionParser::IsDefined(const Token& name) {
  const auto meaning = scopes_.Find(name);
  return !meaning.ok() || meaning->has_value();
}

bool DefinitionParser::IsFunction(absl::string_view name) const {
  return functions_.contains(name);
}

absl::StatusOr<Expression> DefinitionParser::ParseCall(const Token& name) {
  ASSIGN_OR_RETURN(const Values results, ParseResults(name));
  if (results.size() == 1) return results[0];
  return tokens_.Error(name, absl::StrCat("'", name.text, "' returns ", results.size(),
                                          " values; name them with 'let'"));
}

absl::StatusOr<std::vector<Expression>> DefinitionParser::ParseResults(const Token& name) {
  const Function& function = functions_.at(name.text);
  if (caller_ != nullptr && function.position >= caller_->position) {
    return tokens_.Error(name, "a function can call only the functions above it, and not itself");
  }
  Values arguments;
  while (!tokens_.Peek().Is(")")) {
    ASSIGN_OR_RETURN(arguments.emplace_back(), expressions_.Parse());
    if (!tokens_.Accept(",")) break;
  }
  if (!tokens_.Peek().Is(")")) return tokens_.Expected("')'");
  if (const size_t wanted = function.parameters.size(); arguments.size() != wanted) {
    return tokens_.Error(
        name, absl::StrCat("'", name.text, "' takes ", wanted,
                           wanted == 1 ? " argument" : " arguments", ", not ", arguments.size()));
  }
  called_tokens_ += function.body_tokens;
  if (called_tokens_ > kMostCalledTokens) {
    return tokens_.Error(name, absl::StrCat("the calls of functions expand to more than ",
                                            kMostCalledTokens, " tokens"));
  }

  const Tokens after = std::exchange(tokens_, function.body);
  const Function* caller = std::exchange(caller_, &function);
  absl::StatusOr<Values> results = ParseBody(function, arguments);
  caller_ = caller;
  tokens_ = after;
  if (results.ok()) return results;
  return Invalid(results.status().message(), "\n  in the call of '", name.text, "' in line ",
                 name.line);
}

absl::StatusOr<std::vector<Expression>> DefinitionParser::ParseBody(const Function& function,
                                                                    const Values& arguments) {
  RETURN_IF_ERROR(scopes_.OpenFunction());
  for (size_t i = 0; i < arguments.size(); ++i) {
    RETURN_IF_ERROR(scopes_.Define(function.parameters[i], {arguments[i]}));
  }
  while (tokens_.Accept("let")) RETURN_IF_ERROR(ParseLet());
  if (!tokens_.AcceptWord("return")) return tokens_.Expected("'let' or 'return'");
  Values results;
  do {
    ASSIGN_OR_RETURN(results.emplace_back(), expressions_.Parse());
  } while (tokens_.Accept(","));
  RETURN_IF_ERROR(tokens_.Expect(";"));
  RETURN_IF_ERROR(tokens_.Expect("}"));
  scopes_.Close();
  return results;
}

}  // namespace stencild::ir

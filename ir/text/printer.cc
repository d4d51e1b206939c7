#include "stencild/ir/printer.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "base/values/arithmetic.h"
#include "ir/text/lexer.h"
#include "ir/text/syntax.h"

namespace stencild::ir {
namespace {

using absl::StrAppend;
using absl::StrCat;

// A value whose text is longer than this gets a `let`, which also bounds the nesting of the text.
constexpr size_t kLongestExpression = 60;

struct Text {
  std::string text;
  int precedence = kPrimary;

  // Returns the text as an operand of an operator with the precedence `outer`, in parentheses if
  // necessary.
  std::string Within(int outer) const { return precedence > outer ? text : StrCat("(", text, ")"); }
};

std::string Quote(absl::string_view name) {
  return IsPlainName(name) ? std::string(name) : StrCat("`", name, "`");
}

Text PrintConstant(Scalar value) {
  const ScalarType type = value.type();
  if (type == ScalarType::kBool) return {value.ToString()};
  // The parser reads a literal as an i64 or an f64 and casts it. A value that this would change is
  // printed with bits().
  Scalar literal = Cast(value, IsFloat(type) ? ScalarType::kF64 : ScalarType::kI64);
  if (type == ScalarType::kF32) {
    double shortest = 0;
    if (absl::SimpleAtod(value.ToString(), &shortest) && Cast(shortest, type) == value) {
      literal = shortest;
    }
  }
  const bool survives = IsFloat(type) ? !std::isnan(literal.get<double>())
                        : IsSignedInteger(type)
                            ? ToIndex(literal) != std::numeric_limits<int64_t>::min()
                            : ToIndex(literal) >= 0;
  if (!survives) return {StrCat("bits(", Name(type), ", 0x", absl::Hex(value.bits()), ")")};
  const std::string text = FormatNumber(literal);
  if (literal.type() != type) return {StrCat(Name(type), "(", text, ")")};
  return {text, text[0] == '-' ? kSign : kPrimary};
}

class Printer {
 public:
  explicit Printer(const Program& program)
      : program_(program),
        loops_(EnclosingScans(program)),
        uses_(program.nodes.size()),
        texts_(program.nodes.size()),
        loop_bodies_(program.nodes.size()) {
    for (const Node& node : program.nodes) {
      for (const NodeId operand : node.operands) ++uses_[operand];
    }
    const auto clashes = [&](const Parameter& x) { return absl::StartsWith(x.name, prefix_); };
    while (std::ranges::any_of(program.signature.parameters, clashes)) prefix_ += '_';
  }

  std::string Print() && {
    PrintSignature();
    for (const Statement& statement : program_.statements) PrintStatement(statement);
    return std::move(out_) + "}\n";
  }

 private:
  std::string DimensionName(DimensionId id) const {
    return Quote(program_.signature.dimensions[id].name);
  }
  std::string ParameterName(ParameterId id) const {
    return Quote(program_.signature.parameters[id].name);
  }
  std::string ValueName(NodeId id) const { return StrCat(prefix_, id); }
  std::string ResultName(NodeId scan, int64_t i) const { return StrCat(prefix_, scan, "_", i); }

  void PrintSignature() {
    constexpr std::array kKinds = {"horizontal ", "vertical ", "local "};
    for (const Dimension& dimension : program_.signature.dimensions) {
      StrAppend(&out_,
                dimension.periodic ? "periodic " : kKinds[static_cast<int>(dimension.kind) - 1],
                Quote(dimension.name), dimension.size != 0 ? StrCat("(", dimension.size, ")") : "",
                ";\n");
    }
    const bool printable = program_.name.find_first_of("`\r\n") == std::string::npos;
    StrAppend(&out_, "\nstencil ", printable ? Quote(program_.name) : "unnamed", "(\n");
    for (const Parameter& parameter : program_.signature.parameters) {
      StrAppend(&out_, "  ", Quote(parameter.name), ": ", Name(parameter.type));
      std::vector<std::string> names;
      for (const DimensionId id : parameter.dimensions) names.push_back(DimensionName(id));
      if (parameter.kind != ParameterKind::kScalar) {
        StrAppend(&out_, "[", absl::StrJoin(names, ", "), "]");
      }
      if (parameter.target != kNone) StrAppend(&out_, " -> ", DimensionName(parameter.target));
      if (parameter.skip_value) StrAppend(&out_, " skip ", *parameter.skip_value);
      out_ += ",\n";
    }
    out_ += ") {\n";
  }

  void PrintStatement(const Statement& statement) {
    for (NodeId id = statement.first_node; id < statement.end_node; ++id) Define(id);
    if (statement.kind == StatementKind::kAssign) {
      std::vector<std::string> lines;
      for (const Assignment& assignment : statement.assignments) {
        lines.push_back(indent_ + PrintAssignment(assignment));
      }
      StrAppend(&out_, absl::StrJoin(lines, ",\n"), ";\n");
    } else if (statement.kind == StatementKind::kIf) {
      StrAppend(&out_, indent_, "if ", texts_[statement.condition].text, " {\n");
      indent_ += "  ";
    } else {
      const bool ends = statement.kind == StatementKind::kEnd;
      StrAppend(&out_, indent_.substr(2), ends ? "}\n" : "} else {\n");
      if (ends) indent_.resize(indent_.size() - 2);
    }
  }

  std::string PrintAssignment(const Assignment& assignment) const {
    std::vector<std::string> ranges;
    for (const Range& range : assignment.domain) {
      const auto bound = [&](NodeId id, NodeKind own) {
        const Node& node = program_.nodes[id];
        const bool implied = node.kind == own && node.parameter == assignment.target &&
                             node.dimension == range.dimension;
        return implied ? "" : texts_[id].text;
      };
      const std::string bounds =
          StrCat(bound(range.start, NodeKind::kStart), ":", bound(range.stop, NodeKind::kStop));
      if (bounds != ":") ranges.push_back(StrCat(DimensionName(range.dimension), " = ", bounds));
    }
    const std::string target = ParameterName(assignment.target);
    const std::string domain = ranges.empty() ? "" : StrCat("[", absl::StrJoin(ranges, ", "), "]");
    const std::string& value = texts_[assignment.value].text;
    if (!assignment.reduction) return StrCat(target, domain, " = ", value);
    return StrCat(target, " = ", ReductionName(*assignment.reduction), domain, "(", value, ")");
  }

  // Decides on the text with which later nodes refer to `id`. If that is a name, prints its `let`.
  void Define(NodeId id) {
    const Node& node = program_.nodes[id];
    if (node.IsLoop()) return PrintLoop(id);
    texts_[id] = Expression(id);
    const bool is_leaf = node.operands.empty() || node.kind == NodeKind::kCarry ||
                         node.kind == NodeKind::kScanResult;
    // Without a name, a reduction could be read back as a reducing assignment.
    const bool is_short = texts_[id].text.size() <= kLongestExpression;
    if (is_leaf || (uses_[id] <= 1 && is_short && node.kind != NodeKind::kRangedReduce)) return;
    AddLet(id, ValueName(id), texts_[id].text);
    texts_[id] = {ValueName(id)};
  }

  // Prints a `let` into the body of the loop that the node `id` lies in, if there is one.
  void AddLet(NodeId id, const std::string& names, const std::string& value) {
    StrAppend(loops_[id] != kNone ? &loop_bodies_[loops_[id]] : &out_, IndentOf(id), "let ", names,
              " = ", value, ";\n");
  }

  std::string IndentOf(NodeId id) const {
    return loops_[id] == kNone ? indent_ : IndentOf(loops_[id]) + "  ";
  }

  void PrintLoop(NodeId id) {
    const Node& loop = program_.nodes[id];
    std::vector<std::string> results;
    std::vector<std::string> carries;
    for (const NodeId carry : loop.carries()) {
      results.push_back(ResultName(id, std::ssize(results)));
      const NodeId initial = program_.nodes[carry].operands[0];
      carries.push_back(StrCat(ValueName(carry), " = ", texts_[initial].text));
    }
    const std::string condition = loop.IsScan() ? "" : StrCat(" if ", List(loop.controls()));
    AddLet(id, absl::StrJoin(results, ", "),
           StrCat(Head(loop), " (", absl::StrJoin(carries, ", "), ") {\n", loop_bodies_[id],
                  IndentOf(id), "  yield ", List(loop.updates()), condition, ";\n", IndentOf(id),
                  "}"));
  }

  std::string Head(const Node& loop) const {
    if (!loop.IsScan()) return "while";
    const std::string scan = loop.backward ? "scan backward " : "scan forward ";
    if (loop.controls().empty()) return scan + DimensionName(loop.dimension);
    return StrCat(scan, "[", DimensionName(loop.dimension), " = ", texts_[loop.controls()[0]].text,
                  ":", texts_[loop.controls()[1]].text, "]");
  }

  std::string List(absl::Span<const NodeId> ids) const {
    return absl::StrJoin(ids, ", ", [&](std::string* out, NodeId id) { *out += texts_[id].text; });
  }

  Text Expression(NodeId id) const {
    const Node& node = program_.nodes[id];
    const auto operand = [&](int i) -> const Text& { return texts_[node.operands[i]]; };
    const auto access = [&](const auto&... parts) -> Text {
      return {StrCat(operand(0).Within(kPrimary - 1), "[", parts..., "]")};
    };
    const auto neighbour = [&] {
      return StrCat(ParameterName(node.parameter), node.index ? StrCat("(", *node.index, ")") : "");
    };
    const std::string dimension = node.dimension != kNone ? DimensionName(node.dimension) : "";
    switch (node.kind) {
      case NodeKind::kConstant:
        return PrintConstant(node.constant());
      case NodeKind::kParameter:
        return {ParameterName(node.parameter)};
      case NodeKind::kIndex:
        return {StrCat("index(", dimension, ", ", Name(node.type), ")")};
      case NodeKind::kStart:
        return {StrCat("start(", ParameterName(node.parameter), ", ", dimension, ")")};
      case NodeKind::kStop:
        return {StrCat("stop(", ParameterName(node.parameter), ", ", dimension, ")")};
      case NodeKind::kApply:
        return Application(node);
      case NodeKind::kShift:
        return access(
            node.source_dimension != node.dimension
                ? StrCat(DimensionName(node.source_dimension), " = ")
                : "",
            dimension, *node.index < 0 ? " - " : " + ",
            node.operands.size() == 2 ? operand(1).Within(kSign) : StrCat(std::abs(*node.index)));
      case NodeKind::kGather:
        return access(neighbour());
      case NodeKind::kHasNeighbour:
        return {StrCat("has(", neighbour(), ")")};
      case NodeKind::kSlice:
        // The parentheses keep a parameter with a dimension's name from making a staggered shift.
        return access(dimension, " = ",
                      node.index ? StrCat(*node.index) : operand(1).Within(kPrimary));
      case NodeKind::kBroadcast:
        return {StrCat("broadcast(", operand(0).text, ", ", dimension, ")")};
      case NodeKind::kConcat: {
        const auto bound = [&](int i, int64_t open) {
          return operand(i).text == StrCat(open) ? "" : operand(i).text;
        };
        return {StrCat("concat_where(", dimension, " = ", bound(2, -kUnbounded), ":",
                       bound(3, kUnbounded), ", ", operand(0).text, ", ", operand(1).text, ")")};
      }
      case NodeKind::kReduce:
        return {
            StrCat(ReductionName(node.op), "(", operand(0).text, ", ", dimension, Mask(node), ")")};
      case NodeKind::kRangedReduce: {
        const auto append = [&](std::string* out, const Range& range) {
          StrAppend(out, DimensionName(range.dimension), " = ", texts_[range.start].text, ":",
                    texts_[range.stop].text);
        };
        return {StrCat(ReductionName(node.op), "[", absl::StrJoin(node.ranges(), ", ", append),
                       "](", operand(0).text, ")")};
      }
      case NodeKind::kScanResult:
        return {ResultName(node.operands[0], *node.index)};
      case NodeKind::kCarry:
      case NodeKind::kScan:
      case NodeKind::kRangedScan:
      case NodeKind::kWhile:
        break;
    }
    return {ValueName(id)};
  }

  std::string Mask(const Node& reduce) const {
    if (reduce.parameter == DefaultMask(program_.signature, reduce.dimension)) return "";
    return StrCat(", ", reduce.parameter == kNone ? "unmasked" : ParameterName(reduce.parameter));
  }

  Text Application(const Node& node) const {
    const Text& first = texts_[node.operands.front()];
    if (node.op == Operator::kNegate) return {StrCat("-", first.Within(kSign)), kSign};
    if (node.op == Operator::kNot) return {StrCat("not ", first.Within(kNegation)), kNegation};
    const auto* infix = std::ranges::find(kInfixes, node.op, &Infix::op);
    if (infix == kInfixes.end()) {
      return {StrCat(node.op == Operator::kCast ? Name(node.type) : Name(node.op), "(",
                     List(node.operands), ")")};
    }
    const int precedence = infix->precedence;
    const bool binds_left = precedence != kComparison && node.op != Operator::kPower;
    return {StrCat(first.Within(binds_left ? precedence - 1 : precedence), " ", infix->symbol, " ",
                   texts_[node.operands.back()].Within(precedence)),
            precedence};
  }

  const Program& program_;
  const std::vector<NodeId> loops_;
  std::vector<int> uses_;
  std::vector<Text> texts_;
  // For each loop, the `let`s that belong between its braces.
  std::vector<std::string> loop_bodies_;
  // The prefix of generated names. No parameter's name starts with it.
  std::string prefix_ = "t";
  std::string indent_ = "  ";
  std::string out_;
};

}  // namespace

std::string Print(const Program& program) { return Printer(program).Print(); }

}  // namespace stencild::ir

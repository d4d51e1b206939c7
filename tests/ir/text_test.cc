#include <string>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "ir/canonical.h"
#include "stencild/ir/parser.h"
#include "stencild/ir/printer.h"
#include "tests/in_process.h"
#include "tests/status_matchers.h"

namespace stencild::ir {
namespace {

using ::testing::HasSubstr;
using ::testing::SizeIs;

constexpr auto kInvalid = absl::StatusCode::kInvalidArgument;

std::string WithBody(const std::string& body) {
  return absl::StrCat(kTestDimensions, R"(
    stencil test(x: f64[Edge, K], s: f32[Edge, K], n: i32, w: f64[Vertex, V2E], total: f64[],
                 V2E: i32[Vertex, V2E] -> Edge skip -1, y: f64[Edge, K], v: f64[Vertex, K]) {)",
                      body, "}");
}

std::string Meaning(const std::string& body) { return Encode(Unwrap(Parse(WithBody(body)))); }

TEST(Parser, PointsAtASyntaxError) {
  EXPECT_EQ(
      Parse("vertical K;\nstencil f(x: f64[K]) {\n\tx = 2 * ;\n}", "f.stencil").status().message(),
      "f.stencil:3:10: expected a value but found ';'\n"
      "    \tx = 2 * ;\n"
      "    \t        ^");
}

TEST(Parser, ReadsWindowsFilesLikeCleanOnes) {
  const std::string clean = WithBody("\n# comment\ny = x + 1;\n");
  const std::string windows =
      "\xEF\xBB\xBF" +
      absl::StrReplaceAll(clean, {{"\n", "\r\n"}, {" ", "\t"}, {"comment", "θ ≈ 300 K"}});
  EXPECT_TRUE(Encode(Unwrap(Parse(windows))) == Encode(Unwrap(Parse(clean))));
}

TEST(Parser, BindsOperatorsAsPythonDoes) {
  EXPECT_TRUE(Meaning("y = -x ** 2 + x * y - x / y;") ==
              Meaning("y = ((-(x ** 2)) + (x * y)) - (x / y);"));
  EXPECT_TRUE(Meaning("y = x ** y ** -x;") == Meaning("y = x ** (y ** (-x));"));
  EXPECT_TRUE(Meaning("y = f64(not x < y or x > 1 and y > 1);") ==
              Meaning("y = f64((not (x < y)) or ((x > 1) and (y > 1)));"));
}

TEST(Parser, GivesALiteralTheTypeOfWhatItMeets) {
  EXPECT_TRUE(Meaning("s = 1 / 4 * s;") == Meaning("s = f32(0.25) * s;"));
}

TEST(Parser, ComputesWithLiteralsAsPythonDoes) {
  EXPECT_TRUE(Meaning("y = x * (3000000000 * 4000000000);") == Meaning("y = x * 1.2e19;"));
  EXPECT_TRUE(Meaning("y = x * 2 ** -3 + 10 ** 20;") == Meaning("y = x * 0.125 + 1e20;"));
  EXPECT_TRUE(Meaning("y = x[K + 2 ** 3] * sqrt(4);") == Meaning("y = x[K + 8] * 2;"));
}

TEST(Parser, DividesTheResultOfAnyOperatorOnLiteralsAsPythonDoes) {
  for (const char* three : {"(7 // 2)", "(-1 % 4)", "abs(-3)", "minimum(3, 5)", "fmod(7, 4)"}) {
    EXPECT_TRUE(Meaning(absl::StrCat("y = x * (", three, " / 2);")) == Meaning("y = x * 1.5;"))
        << three;
  }
  EXPECT_TRUE(Meaning("y = (9 // 2) ** -1;") == Meaning("y = 0.25;"));
}

TEST(Parser, StillTakesSuchAResultWhereAnIntegerIsNeeded) {
  EXPECT_TRUE(Meaning("y[K = 0:(9 // 2) / 2] = x;") == Meaning("y[K = 0:2] = x;"));
  EXPECT_TRUE(Meaning("y = f64(i8(1000 // 2));") == Meaning("y = -12;"));
}

TEST(Parser, DoesNotGuessWhichTableMasksAReduction) {
  const std::string head =
      "horizontal V; local L(2); stencil f(a: i32[V, L] -> V, b: i32[V, L] -> V, x: f64[V])";
  EXPECT_THAT(Parse(head + "{ x = sum_over(x[b], L); }"), IsError(kInvalid, "several tables"));
  EXPECT_THAT(Print(Unwrap(Parse(head + "{ x = sum_over(x[b], L, b); }"))), HasSubstr("L, b)"));
}

TEST(Parser, NamesTheCauseOfEachMistake) {
  const std::pair<std::string, std::string> cases[] = {
      {"y = z;", "there is no value called 'z'"},
      {"y = x(K + 1);", "shifts and gathers take square brackets"},
      {"y = x + s;", "the operands of 'add' are f64 and f32"},
      {"y = s;", "'y' holds f64 but the value is f32"},
      {"y = x[I + 1];", "cannot shift along I"},
      {"y = x[K + 0.5];", "must be an integer"},
      {"y = x[K + 9999999999];", "a shift may reach at most"},
      {"y = x[K - u32(n)];", "an unsigned distance"},
      {"y = v;", "the value varies along Vertex"},
      {"v = x[V2E(3)];", "no slot 3"},
      {"v = x[E2V];", "there is no table 'E2V'"},
      {"y = V2E;", "'V2E' is a table"},
      {"n = 1;", "only a field can be assigned"},
      {"y[K = 0:0.5] = x;", "a bound must be an integer"},
      {"y[K = 0:i32(x)] = x;", "from scalars alone"},
      {"y[K = 0:1, K = 2:3] = x;", "two ranges for K"},
      {"y = f64(n + 0.5);", "0.5 is not a value of i32"},
      {"y = f64(i8(300));", "300 is not a value of i8"},
      {"y = 1.2.3;", "not a number"},
      {"y = f64(0 < x < 1);", "comparisons do not chain"},
      {"y = exp(x, x);", "takes 1 operand, not 2"},
      {"y = x \xE2\x88\x92 1;", "plain ASCII"},
      {"if x > 0 { y = x; }", "use 'where'"},
      {"let x = 1; y = x;", "'x' is a parameter"},
      {"let old = x; x = y; y = old;", "'old' reads 'x', which has been assigned since"},
      {"let c = scan forward K (c = 0.0) { yield c[K - 1]; }; y = c;", "only be used pointwise"},
      {"let c = scan forward K (c = 0.0) { yield (c + x)[K = 0]; }; y = c;",
       "only be used pointwise"},
      {"let c = scan forward [K = 1:] (c = 0.0) { yield c; }; y = c;", "needs both bounds"},
      {"let c = while (c = x) { yield c / 2; }; y = c;", "expected 'if'"},
      {"let c = while (c = x) { yield c / 2 if c; }; y = c;", "must be a bool"},
      {"let c = while (c = x) { let d = scan forward K (d = 0.0) { yield c; }; yield d if c > 1; "
       "}; y = c;",
       "only its own carries"},
      {"y = x[K = x];", "must be an integer"},
      {"let c = scan forward Edge (c = 0.0) { yield c; }; y = c;", "vertical"},
      {"let c = scan forward K (c = x) { yield c; }; y = c;", "cannot vary along K"},
      {"let c = scan forward K (a = 0.0) { let d = scan forward K (b = 0.0) { yield a; }; yield d; "
       "};",
       "only its own carries"},
      {"let c = scan forward K (c = 0.0) { yield c + x; }; y = (2 * c)[K + n];",
       "a scan or a reduction is read through a dynamic offset"},
      {"y = sum_over[K = 0:](x);", "needs both bounds"},
      {"y = x", "expected ';'"},
      {"y = " + std::string(10'000, '(') + "x", "nests too deeply"},
  };
  for (const auto& [body, cause] : cases) {
    EXPECT_THAT(Parse(WithBody(body)), IsError(kInvalid, cause)) << body.substr(0, 80);
  }
}

TEST(Parser, RefusesEveryPrefixOfAProgram) {
  const std::string text = WithBody("let a = x[K - 1]; v[K = 1:n] = sum_over(w * a[V2E], V2E);");
  for (size_t length = 0; length < text.size(); ++length) {
    EXPECT_THAT(Parse(text.substr(0, length)), IsError(kInvalid, "<text>:"));
  }
}

TEST(Builder, FoldsConstants) {
  EXPECT_TRUE(Meaning("y = where(false or false, x, y + 1);") == Meaning("y = y + 1;"));
}

TEST(Builder, SharesEqualNodesWithinAStatementOnly) {
  const auto nodes = [](const std::string& body) {
    return ParseTest("stencil f(a: f64[], b: f64[], c: f64[]) {" + body + "}").nodes;
  };
  EXPECT_THAT(nodes("b = exp(a), c = exp(a);"), SizeIs(2));
  EXPECT_THAT(nodes("b = exp(a); c = exp(a);"), SizeIs(4));
}

TEST(Builder, NeverSharesScans) {
  const Program program = Unwrap(Parse(WithBody(R"(
    let a = scan forward K (c = 0.0) { yield c + x; };
    let b = scan forward K (c = 0.0) { yield c + x; };
    y = a + b;)")));
  EXPECT_EQ(std::ranges::count(program.nodes, NodeKind::kScan, &Node::kind), 2);
}

TEST(Printer, WritesWhatAPersonWould) {
  EXPECT_THAT(Print(Unwrap(Parse(WithBody("v[K = 1:n] = 2 * sum_over(w * x[K - 1][V2E], V2E);")))),
              HasSubstr("  v[K = 1:n] = 2.0 * sum_over(w * x[K - 1][V2E], V2E);\n"));
}

TEST(Printer, KeepsAnyNameAndEveryBit) {
  const Program program = Unwrap(Parse(R"(
    vertical `θ level`;
    stencil `a b`(`if`: f32[`θ level`], t1: u64[], t_: f64[]) {
      `if` = `if` * bits(f32, 0x7fc00001) + 7.038531e-26 - 0.0 * -0.0,
      t1 = bits(u64, 0xffffffffffffffff),
      t_ = -inf;
    })"));
  EXPECT_TRUE(Encode(Unwrap(Parse(Print(program)))) == Encode(program)) << Print(program);
}

TEST(Printer, HandlesALongChain) {
  std::string body = "let a = x;";
  for (int i = 0; i < 10'000; ++i) body += "let a = a * y + 1;";
  const Program program = Unwrap(Parse(WithBody(body + "y = a;")));
  EXPECT_TRUE(Encode(Unwrap(Parse(Print(program)))) == Encode(program));
}

}  // namespace
}  // namespace stencild::ir

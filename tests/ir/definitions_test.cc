// Functions, constants, the type `real`, and what the parser says about their misuse.

#include <array>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "stencild/ir/parser.h"
#include "stencild/ir/printer.h"
#include "tests/status_matchers.h"

namespace stencild {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

std::string Text(const std::string& before, const std::string& body) {
  return absl::StrCat("horizontal I; vertical K;\n", before,
                      "\nstencil s(a: real[I, K], n: i32, out: real[I, K]) {\n", body, "\n}");
}

std::string Canonical(const std::string& before, const std::string& body) {
  return ir::Print(Unwrap(ir::Parse(Text(before, body))));
}

std::string ErrorOf(const std::string& before, const std::string& body) {
  return std::string(ir::Parse(Text(before, body)).status().message());
}

TEST(Definitions, ACallMeansItsBody) {
  EXPECT_EQ(Canonical(R"(const half = 1 / 2;
                         function mean(a, b) { let sum = a + b; return half * sum; }
                         function pair(x) { return mean(x, x[K + n]), 3; })",
                      "let sum, three = pair(a * a); out = mean(sum, three)[I - 1];"),
            Canonical("", "let b = a * a; out = (0.5 * (0.5 * (b + b[K + n]) + 3))[I - 1];"));
}

TEST(Definitions, AFunctionTakesAnyTypeAndMayHoldAScan) {
  EXPECT_EQ(Canonical(R"(function twice(x) { return 2 * x; }
                         function total(x) { let t = scan forward K (t = 0.0) { yield t + x; }; return t; })",
                      "out = total(twice(a))[K + twice(1)] * real(twice(n));"),
            Canonical("",
                      "let t = scan forward K (t = 0.0) { yield t + 2 * a; };"
                      "out = t[K + 2] * f64(2 * n);"));
}

TEST(Definitions, AFunctionSeesNoneOfItsCallersNames) {
  EXPECT_THAT(ErrorOf("function f(x) { return x + y; }", "let y = a;\nout = f(a);"),
              testing::AllOf(HasSubstr(":2:28: there is no value called 'y'"),
                             HasSubstr("in the call of 'f' in line 5")));
}

TEST(Definitions, TheBoundsOfAFunctionsParameterAreThoseOfItsArgument) {
  const std::string last = "function last(a) { return a[K = stop(a, K) - 1] + sum_over[a](a); }";
  EXPECT_EQ(Canonical(last, "out = last(out);"),
            Canonical("", "out = out[K = stop(out, K) - 1] + sum_over[out](out);"));
  EXPECT_THAT(ErrorOf(last, "out = last(2 * out);"), HasSubstr("'a' is a computed value"));
}

TEST(Definitions, ALetThatCallsAFunctionKnowsWhatThatReads) {
  EXPECT_THAT(ErrorOf("function f() { return out; }", "let x = f(); out = a; out = x;"),
              HasSubstr("'x' reads 'out', which has been assigned since"));
}

TEST(Definitions, CallsThatDoubleAtEveryLevelAreRefused) {
  std::string functions = "function f0(x) { return x; }";
  for (int i = 1; i <= 40; ++i) {
    absl::StrAppend(&functions, "function f", i, "(x) { return f", i - 1, "(f", i - 1, "(x)); }");
  }
  EXPECT_THAT(ErrorOf(functions, "out = f40(1);"), HasSubstr("expand to more than"));
}

TEST(Definitions, TheNewWordsRemainFreeAsNames) {
  const ir::Program program = Unwrap(ir::Parse(R"(vertical periodic;
    stencil function(field: f64[periodic], const: f64, pi: f64, real: f64[periodic], for: f64[]) {
      let return = const * pi;
      let sign = real;
      field = sign + return, real = field, for = 1;
    })"));
  EXPECT_THAT(ir::Print(program), HasSubstr("field = real + const * pi"));
}

TEST(Definitions, PiAndSignHaveTheirUsualValues) {
  EXPECT_EQ(Canonical("", "out = pi;"), Canonical("", "out = 3.141592653589793;"));
  EXPECT_EQ(Canonical("", "out = 100 * sign(-2.5) + 10 * sign(0.0) + sign(inf) + sign(-7);"),
            Canonical("", "out = -100;"));
}

TEST(Definitions, RealGivesItsTypeToParametersAndLooseLiterals) {
  const std::string text = Text("const c = 0.1;",
                                "let t = scan forward K (t = 0.0) { yield t + a * c * sqrt(2); };"
                                "out = where(n > 0, 1.0, 0.0) * t + real(f64(c) * f64(a));");
  const std::string single = ir::Print(Unwrap(ir::Parse(text, "f", {.real = ScalarType::kF32})));
  EXPECT_THAT(single,
              testing::AllOf(HasSubstr("a: f32[I, K]"), HasSubstr("f32(0.1) * f32(1.4142135)"),
                             HasSubstr("(0.1 * f64(a))")));
  EXPECT_THAT(ir::Print(Unwrap(ir::Parse(text))), HasSubstr("a: f64[I, K]"));
  EXPECT_THAT(ir::Parse("stencil f(x: f64[]) { x = 1; }", "f", {.real = ScalarType::kF32}).status(),
              IsError(absl::StatusCode::kInvalidArgument, "never uses the type 'real'"));
}

TEST(Definitions, AScanThatIsSlicedAlongItselfGetsOneWarning) {
  const auto warnings = [](const std::string& scan, const std::string& value) {
    std::vector<std::string> all;
    EXPECT_OK(ir::Parse(Text("function top(x) { return x[K = 0]; }",
                             absl::StrCat("let t = scan backward ", scan,
                                          " (t = 0.0) { yield t + a; }; out = ", value, ";")),
                        "f", {.warn = [&](const std::string& each) { all.push_back(each); }})
                  .status());
    return all;
  };
  EXPECT_THAT(warnings("K", "top(2 * t) + top(t)"),
              ElementsAre(testing::AllOf(HasSubstr("f:2:28: warning: this slices a scan"),
                                         HasSubstr("scan forward [K = 0:n]"))));
  EXPECT_THAT(warnings("[K = 0:n]", "top(t)"), ElementsAre());
  EXPECT_THAT(warnings("K", "t[I = 0] + top(a)"), ElementsAre());
}

TEST(Definitions, ErrorsNameTheRealLimit) {
  const std::string f = "function f(x) { return x, x; }";
  for (const auto& [before, body, message] : std::vector<std::array<std::string, 3>>{
           {"", "for k in 0:n { out = a; }", "a stencil has no loop over indices or steps"},
           {"", "out = max(a, 0);", "'maximum' compares two values"},
           {"", "while (n > 0) { out = a; }", "a 'while' gives values"},
           {"", "function g(x) { return x; }", "declare this before 'stencil'"},
           {"", "let x = a; x = 2;", "declare it with 'field'"},
           {"const n = 1;", "", "'n' is a constant already"},
           {"const c = 1, c = 2;", "", "the constant 'c' is declared twice"},
           {f + f, "", "the function 'f' is declared twice"},
           {f, "out = f(a);", "'f' returns 2 values; name them with 'let'"},
           {f, "let x, y = f(a, a);", "'f' takes 1 argument, not 2"},
           {"function g(x) { return g(x); }", "out = g(a);", "only the functions above it"},
           {"function g(x: f64) { return x; }", "", "take the types of its arguments"},
           {"function g(x) { out = x; }", "out = g(a);", "expected 'let' or 'return'"},
           {"", "field t: f32[I, K]; t = a;", "'t' holds f32 but the value is f64"},
           {"", "field t: f64[K]; t = a;", "'t' has no dimension I"},
           {"", "field t: f64[K]; let t = 1;", "'t' is a local field"},
           {"", "field a: f64[K];", "'a' is a parameter"},
           {"", "field t: f64[K]; if a > 0 { t = 1; }", "must be a bool computed from scalars"},
           {"", "field t: f64[K]; let s = scan forward K (s = 0.0) { yield s + 1; }; t = s;",
            "state the scan's range"},
           {"", "out = sum_over(f64(index(K)), K);", "state one, as in sum_over[K = 0:n](...)"},
           {"", "field t: f64[I, K]; t[K = 1:] = a[K - 1]; out = sum_over(t, K);", "has no range"},
           {"", "out[K = 0] = a;", "the end of the range"},
           {"", "out = max_over(a);", "the dimensions to reduce over"},
           {"", "out = sum_over(a, K, K);", "exactly one range for each of its dimensions"},
           {"", "out = sum_over(a, K)[I + n];", "assign its result to a field first"},
           {"periodic X;", "out = f64(index(X)[X = n]);", "its period is unknown"},
       }) {
    EXPECT_THAT(ErrorOf(before, body), HasSubstr(message));
  }
}

}  // namespace

}  // namespace stencild

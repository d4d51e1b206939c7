// The check for NaNs and infinities, on the backends that compile.

#include <cmath>
#include <string>

#include "absl/strings/str_cat.h"
#include "base/values/access_error.h"
#include "stencild/ir/parser.h"
#include "tests/backends/every_backend.h"

namespace stencild {
namespace {

class NotFinite : public EveryBackend {
 protected:
  // Returns the line and the message of the error, or nothing. `a` holds I = 5:7 and K = -1:2.
  static std::string Find(const std::string& body, Doubles a = {4, 1, 0, -1, 0, 9}, double s = 1) {
    const ir::Program program = Unwrap(ir::Parse(absl::StrCat(
        "horizontal I; vertical K; stencil f(a: f64[I, K], s: f64, out: f64[I, K], sum: f64[]) {",
        body, "}")));
    const absl::InlinedVector<Axis, 4> axes = {Span(5, 7), Span(-1, 2)};
    std::vector<std::string> reports;
    for (const bool check_reads : {false, true}) {
      Doubles out(6);
      double sum = 0;
      const absl::Status status = RunProgram(
          program, {.backend = GetParam(), .check_reads = check_reads, .check_finite = true},
          {View(a, axes), s, View(out, axes), DenseArray(&sum, {})});
      const int node = CulpritOf(status).value_or(Culprit()).node;
      reports.push_back(
          status.ok() ? "" : absl::StrCat(program.locations[node].line, ": ", status.message()));
    }
    EXPECT_EQ(reports[0], reports[1]);
    return reports[0];
  }
};
INSTANTIATE_FOR_BACKENDS(NotFinite, "cpu", "cuda");

TEST_P(NotFinite, NamesTheFirstOperationAndItsFirstPoint) {
  EXPECT_EQ(Find("let r = sqrt(a);\n out = 1 / r;"),
            "1: 'sqrt' made a NaN from finite operands at I = 6, K = -1");
  EXPECT_EQ(Find("out = a;\n out = 2 * log(abs(a));\n out = sqrt(a);"),
            "2: 'log' made an infinity from finite operands at I = 5, K = 1");
}

TEST_P(NotFinite, GivesThePointOfTheOperationAndNotThatOfTheResult) {
  EXPECT_EQ(Find("out[K = 0:] = sqrt(a)[K - 1];"),
            "1: 'sqrt' made a NaN from finite operands at I = 6, K = -1");
}

TEST_P(NotFinite, IgnoresValuesThatNoResultUses) {
  EXPECT_EQ(Find("out = where(a > 0, log(a), 0);"), "");
  EXPECT_EQ(Find("out = concat_where(K < 0, 1 / a, 0);"), "");
  EXPECT_EQ(Find("let r = 1 / a; out = where(isfinite(r), r, 0);"), "");
  EXPECT_EQ(Find("out[K = 0:] = sqrt(a);"), "");
  EXPECT_EQ(Find("out = f64(a != 0 and 1 / a > 2) + f64(sqrt(a) > 1 or a < 0);"), "");
}

TEST_P(NotFinite, DoesNotBlameAnOperationForItsOperands) {
  EXPECT_EQ(Find("out = a * 2 + inf; sum = sum_over[a](a);", {1, NAN, INFINITY, 1, 1, 1}), "");
}

TEST_P(NotFinite, ReportsAValueThatALaterOperationHides) {
  EXPECT_EQ(Find("out = where(sqrt(a) > 1, 1.0, 0.0);"),
            "1: 'sqrt' made a NaN from finite operands at I = 6, K = -1");
}

TEST_P(NotFinite, CoversScalarsCastsAndSums) {
  const Doubles large = {1, 1, 1, 1e308, 1e308, 1};
  EXPECT_EQ(Find("out = a + 1 / s;", large, 0),
            "1: 'divide' made an infinity from finite operands");
  EXPECT_EQ(Find("out = f64(f32(a));", large),
            "1: 'cast' made an infinity from finite operands at I = 6, K = -1");
  EXPECT_EQ(Find("out = sum_over(a, K);", large),
            "1: 'add' made an infinity from finite operands at I = 6");
  EXPECT_EQ(Find("sum = sum_over[a](a);", large), "1: 'add' made an infinity from finite operands");
  EXPECT_EQ(Find("sum = max_over[a](1 / a);"),
            "1: 'divide' made an infinity from finite operands at I = 5, K = 1");
}

TEST_P(NotFinite, ChangesNoResultOfALoop) {
  Doubles x = {0, 4};
  const absl::Status status = RunProgram(ParseTest(R"(stencil f(x: f64[K]) {
      let s, n = while (s = x, n = 0) { yield 1 / s, n + 1 if n < 2; };
      x = where(isfinite(s), s, -1);
    })"),
                                         {.backend = GetParam(), .check_finite = true}, {View(x)});
  EXPECT_THAT(status.message(), testing::HasSubstr("'divide' made an infinity"));
  EXPECT_THAT(x, testing::ElementsAre(0, 4));
}

TEST_P(NotFinite, LooksIntoLoops) {
  EXPECT_EQ(Find("let x = while (x = a) { yield x - 3 if sqrt(x) > 1.5; }; out = x;",
                 {1, 1, 2.5, 1, 1, 1}),
            "1: 'sqrt' made a NaN from finite operands at I = 5, K = 1");
  EXPECT_EQ(Find("let t = scan forward K (t = 0.0) {\n yield 1 / (t + a - 1.25); }; out = t;",
                 {9, 9, 9, 2.25, 0.25, 9}),
            "2: 'divide' made an infinity from finite operands at I = 6, K = 0");
  EXPECT_EQ(Find("let x = while (x = a) { yield x * x if x > 5; }; out = x;"),
            "1: 'multiply' made an infinity from finite operands at I = 6, K = 1");
}

}  // namespace

}  // namespace stencild

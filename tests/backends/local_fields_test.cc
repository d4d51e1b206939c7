// Local fields, on every backend.

#include "absl/strings/str_cat.h"
#include "tests/backends/every_backend.h"

namespace stencild {
namespace {

using ::testing::ElementsAre;

class LocalFields : public EveryBackend {
 protected:
  // Runs `body` with `t` as a local field and as a parameter, and expects the same results.
  static Doubles Evaluate(const std::string& body, bool flag = true) {
    std::vector<Doubles> results;
    for (const bool is_local : {true, false}) {
      Doubles all = {1, 2, 3, 4, 0, 0, 0, 0, 0};
      Doubles t(4);
      std::vector<Argument> arguments = {DenseArray(all.data(), {Span(0, 4)}),
                                         DenseArray(&all[4], {Span(0, 4)}), DenseArray(&all[8], {}),
                                         flag};
      if (!is_local) arguments.emplace_back(View(t));
      EXPECT_OK(RunChecked(
          absl::StrCat("stencil f(a: f64[K], b: f64[K], s: f64[], flag: bool",
                       is_local ? ") { field t: f64[K]; " : ", t: f64[K]) { ", body, " }"),
          arguments));
      results.push_back(all);
    }
    EXPECT_EQ(results[0], results[1]) << body;
    return results[0];
  }
};
INSTANTIATE_FOR_EVERY_BACKEND(LocalFields);

TEST_P(LocalFields, KeepTheirValuesWhenAnInputChanges) {
  EXPECT_THAT(Evaluate("t = a; a = a * 10; b = a + t;"),
              ElementsAre(10, 20, 30, 40, 11, 22, 33, 44, 0));
}

TEST_P(LocalFields, StartAsZerosAndCanBeAssignedInParts) {
  EXPECT_THAT(Evaluate("t[K = 1:] = a[K - 1]; t[K = 3:4] = t + 100; b = t;"),
              ElementsAre(1, 2, 3, 4, 0, 1, 2, 103, 0));
}

TEST_P(LocalFields, LeaveTheOrderOfStatementsAsItIs) {
  EXPECT_THAT(Evaluate("a[K = 1:] = a[K - 1]; s = sum_over[a](a); t = a * s, a = t; b[K = :3] = "
                       "t[K + 1]; s = s + b[K = 2]; b[K = 0:1] = -1;"),
              ElementsAre(0, 0, 0, 0, -1, 14, 21, 0, 28));
}

TEST_P(LocalFields, AreAssignedOnlyInTheBranchThatIsTaken) {
  const std::string body = R"(
    if flag { t = a; s = 1; if not flag { a = 7; } } else { t = 5; a[K = 2:] = 9; }
    b = t + a + s;)";
  EXPECT_THAT(Evaluate(body, true), ElementsAre(1, 2, 3, 4, 3, 5, 7, 9, 1));
  EXPECT_THAT(Evaluate(body, false), ElementsAre(1, 2, 9, 9, 6, 7, 14, 14, 0));
}

TEST_P(LocalFields, LeaveAParameterItsOwnRangeInAReduction) {
  Doubles x = {1, 2, 4, 8, 16};
  Doubles out(3);
  double sum = 0;
  ASSERT_OK(Run(R"(stencil f(x: f64[K], out: f64[K], sum: f64[]) {
      field t: f64[K];
      t = x[K + 1] - x;
      out = t - t[K - 1];
      sum = sum_over(out, K);
    })",
                {View(x, {Span(-1, 4)}), View(out), DenseArray(&sum, {})}));
  EXPECT_EQ(sum, 1 + 2 + 4);
}

TEST_P(LocalFields, EndWithTheirBlock) {
  Doubles a = {1, 2};
  ASSERT_OK(Run(R"(
    stencil f(a: f64[K], n: i32) {
      if n > 0 { field t, u: f64[K]; t = a; u = t * t; a = u + t; } else { a = 0; }
      a = a + 1;
    })",
                {View(a), 1}));
  EXPECT_THAT(a, ElementsAre(3, 7));
}

}  // namespace

}  // namespace stencild

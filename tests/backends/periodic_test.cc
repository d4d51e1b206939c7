// Periodic dimensions, on every backend.

#include <numeric>

#include "absl/strings/str_cat.h"
#include "tests/backends/every_backend.h"

namespace stencild {
namespace {

using ::testing::ElementsAre;

class Periodic : public EveryBackend {
 protected:
  // Returns `value` on the period [2, 7), where `a` holds 10, 20 and so on.
  static Doubles Evaluate(const std::string& value, int32_t n = 0) {
    Doubles a = {10, 20, 30, 40, 50};
    Doubles out(5);
    EXPECT_OK(RunChecked(
        absl::StrCat("periodic X; stencil f(a: f64[X], n: i32, out: f64[X]) { out = ", value,
                     "; }"),
        {View(a, {Span(2, 7)}), n, View(out, {Span(2, 7)})}));
    return out;
  }
};
INSTANTIATE_FOR_EVERY_BACKEND(Periodic);

TEST_P(Periodic, AnyShiftOrSliceWraps) {
  EXPECT_THAT(Evaluate("a[X - 1]"), ElementsAre(50, 10, 20, 30, 40));
  EXPECT_THAT(Evaluate("a[X + 12]"), ElementsAre(30, 40, 50, 10, 20));
  EXPECT_THAT(Evaluate("a[X + n]", -101), ElementsAre(50, 10, 20, 30, 40));
  EXPECT_THAT(Evaluate("a[X + index(X)]"), ElementsAre(30, 50, 20, 40, 10));
  EXPECT_THAT(Evaluate("a[X = 1] + a[X = n]", 7), ElementsAre(60, 60, 60, 60, 60));
}

TEST_P(Periodic, TheIndexAndAChoiceByIndexRepeatToo) {
  EXPECT_THAT(Evaluate("f64(index(X))[X + 1]"), ElementsAre(3, 4, 5, 6, 2));
  EXPECT_THAT(Evaluate("concat_where(X < 4, a, 0)[X + 2]"), ElementsAre(0, 0, 0, 10, 20));
}

TEST_P(Periodic, AReductionMayCoverMoreThanOnePeriod) {
  EXPECT_EQ(Evaluate("sum_over[X = 1:8](a)")[0], 210);
}

TEST_P(Periodic, AFieldCanBeRotatedInPlace) {
  Doubles a = {1, 2, 3};
  ASSERT_OK(Run("periodic X; stencil f(a: f64[X]) { a = a[X + 1]; }", {View(a)}));
  EXPECT_THAT(a, ElementsAre(2, 3, 1));
}

// The costly value is stored beyond the period. The rows are shorter and longer than a vector.
TEST_P(Periodic, AStoredValueWrapsOnGridsOfAnySize) {
  for (const auto& [rows, columns] : {std::pair(1, 1), {3, 2}, {5, 7}, {20, 16}, {19, 301}}) {
    Doubles a(static_cast<size_t>(rows) * columns);
    std::iota(a.begin(), a.end(), 1);
    const Doubles before = a;
    ASSERT_OK(Run(R"(periodic X, Y;
      stencil f(a: f64[X, Y]) {
        let t = (a[X + 1] + a[Y - 1]) / 2 / 2 / 2 / 2 / 2 / 2 / 2 / 2 * 256;
        a = t[X - 1] + t[Y + 2] + t[Y - 1] + t;
      })",
                  {View(a, {Span(0, rows), Span(0, columns)})}));
    const auto at = [&](int i, int j) {
      return before[(i + 2 * rows) % rows * columns + (j + 2 * columns) % columns];
    };
    const auto t = [&](int i, int j) { return at(i + 1, j) + at(i, j - 1); };
    for (int point = 0; point < a.size(); ++point) {
      const int i = point / columns;
      const int j = point % columns;
      ASSERT_EQ(a[point], t(i - 1, j) + t(i, j + 2) + t(i, j - 1) + t(i, j)) << i << ", " << j;
    }
  }
}

TEST_P(Periodic, FieldsMustAgreeOnThePeriodAndWritesMustStayInIt) {
  Doubles a(5);
  Doubles b(3);
  EXPECT_THAT(Run("periodic X; stencil f(a: f64[X], b: f64[X]) { b = a; }", {View(a), View(b)}),
              IsError(absl::StatusCode::kInvalidArgument,
                      "'b' holds [0, 3) along the periodic dimension X, but 'a' holds [0, 5)"));
  EXPECT_THAT(Run("periodic X; stencil f(a: f64[X]) { a[X = 0:6] = 1; }", {View(a)}),
              IsOutOfRange("'a' is written on X in [0, 6)"));
}

TEST_P(Periodic, AnEmptyPeriodHasNothingToRead) {
  Doubles a;
  double out = 0;
  EXPECT_THAT(Run("periodic X; stencil f(a: f64[X], out: f64[]) { out = a[X = 3]; }",
                  {View(a), DenseArray(&out, {})}),
              IsOutOfRange("but holds [0, 0)"));
}

}  // namespace

}  // namespace stencild

// Reductions over some dimensions and within expressions, on every backend.

#include <cmath>
#include <limits>

#include "absl/strings/str_cat.h"
#include "tests/backends/every_backend.h"

namespace stencild {
namespace {

using ::testing::ElementsAre;

class RangedReductions : public EveryBackend {
 protected:
  // Returns `value` for an `out` with these dimensions. `a` holds 1 to 6 on I = 0:2 and K = 0:3.
  static Doubles Evaluate(const std::string& dimensions, const std::string& value) {
    Doubles a = {1, 2, 3, 4, 5, 6};
    absl::InlinedVector<Axis, 4> axes;
    if (dimensions.starts_with("I")) axes.push_back(Span(0, 2));
    if (dimensions.ends_with("K")) axes.push_back(Span(0, 3));
    Doubles out(axes.empty() ? 1 : axes.size() == 2 ? 6 : axes[0].size);
    EXPECT_OK(RunChecked(
        absl::StrCat("stencil f(a: f64[I, K], out: f64[", dimensions, "]) { out = ", value, "; }"),
        {View(a, {Span(0, 2), Span(0, 3)}), DenseArray(out.data(), axes)}));
    return out;
  }
};
INSTANTIATE_FOR_EVERY_BACKEND(RangedReductions);

TEST_P(RangedReductions, TakeAColumnARowOrEverything) {
  EXPECT_THAT(Evaluate("I", "sum_over(a, K)"), ElementsAre(6, 15));
  EXPECT_THAT(Evaluate("K", "max_over(a, I)"), ElementsAre(4, 5, 6));
  EXPECT_THAT(Evaluate("I", "min_over[K = 1:3](a)"), ElementsAre(2, 5));
  EXPECT_THAT(Evaluate("", "sum_over(a * a, K, I)"), ElementsAre(91));
}

TEST_P(RangedReductions, AreValuesLikeAnyOther) {
  EXPECT_THAT(Evaluate("I, K", "a - sum_over(a, K) / 3"), ElementsAre(-1, 0, 1, -1, 0, 1));
  EXPECT_THAT(Evaluate("", "1 + sum_over[a](a) / max_over[a](a)"), ElementsAre(4.5));
  EXPECT_THAT(Evaluate("", "max_over(sum_over(a, K), I)"), ElementsAre(15));
  EXPECT_THAT(Evaluate("I", "concat_where(I > 0, sum_over(a, K)[I - 1], 0)"), ElementsAre(0, 6));
}

TEST_P(RangedReductions, GiveZeroOrTheOppositeExtremeOverNothing) {
  EXPECT_THAT(Evaluate("I", "sum_over[K = 2:1](a)"), ElementsAre(0, 0));
  EXPECT_EQ(Evaluate("I", "max_over[K = 1:1](a)")[1], std::numeric_limits<double>::lowest());
}

TEST_P(RangedReductions, KeepANanToItsOwnColumn) {
  const Doubles out = Evaluate("I", "max_over(sqrt(4.5 - a), K)");
  EXPECT_EQ(out[0], std::sqrt(3.5));
  EXPECT_TRUE(std::isnan(out[1]));
}

TEST_P(RangedReductions, ReadBeforeTheirStatementWrites) {
  Doubles a = {1, 3};
  ASSERT_OK(Run("stencil f(a: f64[K]) { a = a / sum_over(a, K); }", {View(a)}));
  EXPECT_THAT(a, ElementsAre(0.25, 0.75));
}

TEST_P(RangedReductions, RefuseFieldsOfDifferentLengths) {
  Doubles a(3);
  Doubles b(2);
  EXPECT_THAT(
      Run("stencil f(a: f64[K], b: f64[K]) { a = sum_over(a * b, K); }", {View(a), View(b)}),
      IsOutOfRange("'b' is read on K in ["));
}

}  // namespace

}  // namespace stencild

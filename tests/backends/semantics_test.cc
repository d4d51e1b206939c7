// Statements, regions, scans, reductions and numbers, as docs/reference/language.md defines them.

#include <cmath>
#include <numeric>

#include "absl/strings/str_cat.h"
#include "tests/backends/every_backend.h"

namespace stencild {
namespace {

using ::testing::Each;
using ::testing::ElementsAre;

// Three columns of five levels, and an integer.
class Column : public EveryBackend {
 protected:
  static std::string WithBody(const std::string& body) {
    return "stencil f(x: f64[K], y: f64[K], z: f64[K], n: i32) {" + body + "}";
  }
  absl::Status RunBody(const std::string& body, int32_t n = 0) {
    return Run(WithBody(body), {View(x), View(y), View(z), n});
  }
  absl::Status CheckBody(const std::string& body, int32_t n = 0) {
    return RunChecked(WithBody(body), {View(x), View(y), View(z), n});
  }

  Doubles x = {1, 2, 3, 4, 5};
  Doubles y = {10, 20, 30, 40, 50};
  Doubles z = {-1, -1, -1, -1, -1};
};
INSTANTIATE_FOR_EVERY_BACKEND(Column);

constexpr const char* kRunningCount = "let count = scan forward K (c = 0.0) { yield c + 1; };";

TEST_P(Column, AScanRunsOverTheRangeThatItsConsumersDemand) {
  ASSERT_OK(RunBody(absl::StrCat(kRunningCount, "z = concat_where(K > 0, count, 0);")));
  EXPECT_THAT(z, ElementsAre(0, 1, 2, 3, 4));
}

TEST_P(Column, ABranchThatIsNotTakenDoesNotWidenAScan) {
  ASSERT_OK(RunBody(absl::StrCat(kRunningCount, "z = where(n > 0, count[K - 2], count);")));
  EXPECT_THAT(z, ElementsAre(1, 2, 3, 4, 5));
}

TEST_P(Column, ScansThatLookAlikeKeepTheirOwnRanges) {
  ASSERT_OK(RunBody(absl::StrCat(kRunningCount, "let first = count;", kRunningCount,
                                 "y[K = 0:3] = first, z[K = 2:5] = count;")));
  EXPECT_THAT(y, ElementsAre(1, 2, 3, 40, 50));
  EXPECT_THAT(z, ElementsAre(-1, -1, 1, 2, 3));
}

TEST_P(Column, AScanRunsBackwardWithSeveralCarries) {
  ASSERT_OK(CheckBody(R"(
    let sum, before = scan backward K (sum = 0.0, before = -1.0) { yield sum + x, sum; };
    y = sum, z = before;)"));
  EXPECT_THAT(y, ElementsAre(15, 14, 12, 9, 5));
  EXPECT_THAT(z, ElementsAre(14, 12, 9, 5, 0));
}

TEST_P(Column, AllReadsOfAStatementPrecedeItsWrites) {
  ASSERT_OK(RunBody("x[K = 1:] = x[K - 1], y = x;"));
  EXPECT_THAT(x, ElementsAre(1, 1, 2, 3, 4));
  EXPECT_THAT(y, ElementsAre(1, 2, 3, 4, 5));
}

TEST_P(Column, ALaterStatementSeesWhatAnEarlierOneWrote) {
  ASSERT_OK(RunBody("y = 2 * x; x = x + 1; z = 2 * x;"));
  EXPECT_THAT(y, ElementsAre(2, 4, 6, 8, 10));
  EXPECT_THAT(z, ElementsAre(4, 6, 8, 10, 12));
}

TEST_P(Column, TheLaterOfTwoOverlappingAssignmentsWins) {
  ASSERT_OK(RunBody("z[K = 0:3] = 1, z[K = 1:4] = 2, z[K = 0:3] = z + 4;"));
  EXPECT_THAT(z, ElementsAre(3, 3, 3, 2, -1));
}

TEST_P(Column, OneBufferMayArriveAsTwoArguments) {
  ASSERT_OK(Run(WithBody("y[K = 1:] = x[K - 1] + x;"), {View(x), View(x), View(z), 0}));
  EXPECT_THAT(x, ElementsAre(1, 3, 5, 7, 9));
}

TEST_P(Column, ArgumentsMayOverlapUnderOtherIndices) {
  ASSERT_OK(Run(WithBody("y[K = 0:4] = x;"), {View(x), View(x, {Span(-1, 4)}), View(z), 0}));
  EXPECT_THAT(x, ElementsAre(1, 1, 2, 3, 4));
}

TEST_P(Column, ACertainReadOutsideIsRefusedBeforeAnythingIsWritten) {
  EXPECT_THAT(RunBody("y = 0; z = x[K - 1];"), IsOutOfRange("'x' is read on K in [-1, "));
  EXPECT_THAT(y, ElementsAre(10, 20, 30, 40, 50));
  EXPECT_THAT(z, Each(-1));
}

TEST_P(Column, AWriteOutsideIsRefused) {
  EXPECT_THAT(RunBody("z[K = 0:n] = 1;", 6),
              IsOutOfRange("'z' is written on K in [0, 6) but holds [0, 5)"));
  EXPECT_THAT(z, Each(-1));
}

TEST_P(Column, ConcatWhereGuardsReadsAtBothEnds) {
  ASSERT_OK(
      CheckBody("z = concat_where(K == 0, 0, x[K - 1]) + concat_where(K < n, y[K + 1], 0);", 4));
  EXPECT_THAT(z, ElementsAre(20, 31, 42, 53, 4));
}

TEST_P(Column, TwoDemandsDoNotMakeThePointsBetweenThemCertain) {
  ASSERT_OK(
      CheckBody("let a = concat_where(K == 2, x[K + 9], x); y[K = 0:1] = a, z[K = 4:5] = a;"));
  EXPECT_EQ(y[0], 1);
  EXPECT_EQ(z[4], 5);
}

TEST_P(Column, WhereIsLazy) {
  ASSERT_OK(CheckBody("z = where(x > 1, x[K - 1], 0);"));
  EXPECT_THAT(z, ElementsAre(0, 1, 2, 3, 4));
  EXPECT_OK(RunBody("z = where(x > 0, x[K - 1], 0);"));
  EXPECT_THAT(CheckBody("z = where(x > 0, x[K - 1], 0);"), IsOutOfRange("a read outside 'x'"));
}

TEST_P(Column, AnEmptyRegionChoosesTheOtherBranch) {
  ASSERT_OK(CheckBody("z = concat_where(K < 0, 2 * x[K - 100], y);"));
  EXPECT_EQ(z, y);
}

TEST_P(Column, TheHighestBoundDoesNotWrapAround) {
  ASSERT_OK(RunBody("z = concat_where(K <= 9223372036854775807, x, y);"));
  EXPECT_EQ(z, x);
}

TEST_P(Column, WhereDoesNotNarrowAScanAndTheCheckingModeSaysSo) {
  const std::string sum = "let sum = scan forward K (c = 0.0) { yield c + x; };";
  EXPECT_THAT(CheckBody(sum + "z = where(index(K) > 0, sum[K - 1], 0);"),
              IsOutOfRange("a read outside 'x'"));
  ASSERT_OK(CheckBody(sum + "z = concat_where(K > 0, sum[K - 1], 0);"));
  EXPECT_THAT(z, ElementsAre(0, 1, 3, 6, 10));
}

TEST_P(Column, EmptyDomainsDemandNothing) {
  ASSERT_OK(
      CheckBody("let a = exp(exp(exp(exp(x)))); y[K = n:n] = a, z[K = n + 1:n - 5] = a;", 10));
  EXPECT_THAT(z, Each(-1));
}

TEST_P(Column, ADynamicOffsetReadsAComputedValue) {
  ASSERT_OK(CheckBody("z = (y + 1)[K + 6 - 2 * i32(x)];"));
  EXPECT_THAT(z, ElementsAre(51, 41, 31, 21, 11));
  EXPECT_OK(RunBody("z = y[K + i64(x * 1e18)];"));
  EXPECT_THAT(CheckBody("z = y[K + i32(x)];"), IsOutOfRange("a read outside 'y'"));
}

TEST_P(Column, AStaggeredShiftRenamesTheDimension) {
  z.resize(4);
  ASSERT_OK(Run(
      "stencil f(half: f64[KHalf], full: f64[K]) { full = half[KHalf = K + 1] - half[KHalf = K]; }",
      {View(y), View(z)}));
  EXPECT_THAT(z, Each(10));
}

TEST_P(Column, IndicesAreAbsoluteAndMayBeNegative) {
  ASSERT_OK(Run(WithBody("z[K = -1:] = x + f64(100 * index(K));"),
                {View(x, {Span(-1, 4)}), View(y), View(z, {Span(-3, 2)}), 0}));
  EXPECT_THAT(z, ElementsAre(-1, -1, -99, 2, 103));
}

TEST_P(Column, OnlyTheBranchOfAnIfThatIsTakenRunsOrIsChecked) {
  const std::string body = "if n > 0 { z = x; if n > 1 { z = x[K - 1]; } } else { z = y; }";
  ASSERT_OK(RunBody(body, 1));
  EXPECT_EQ(z, x);
  ASSERT_OK(RunBody(body, 0));
  EXPECT_EQ(z, y);
  EXPECT_THAT(RunBody(body, 2), IsOutOfRange("'x' is read"));
}

TEST_P(Column, AFieldWithoutDimensionsIsABuffer) {
  double total = 2;
  ASSERT_OK(Run("stencil f(x: f64[K], t: f64[]) { t = t + 1; x = x * t; }",
                {View(x), DenseArray(&total, {})}));
  EXPECT_EQ(total, 3);
  EXPECT_THAT(x, ElementsAre(3, 6, 9, 12, 15));
}

TEST_P(Column, IntegerDivisionFollowsPythonAndNeverTraps) {
  constexpr int32_t kLowest = std::numeric_limits<int32_t>::min();
  Ints a = {-1, -7, 7, 5, kLowest};
  Ints b = {2, 2, -3, 0, -1};
  ASSERT_OK(Run("stencil f(a: i32[K], b: i32[K]) { a = a % b, b = a // b; }", {View(a), View(b)}));
  EXPECT_THAT(a, ElementsAre(1, 1, -2, 0, 0));
  EXPECT_THAT(b, ElementsAre(-1, -4, -3, 0, kLowest));
}

TEST_P(Column, ACastToSinglePrecisionAndBackRounds) {
  x.assign(5, 0.1);
  ASSERT_OK(RunBody("z = f64(f32(x));"));
  EXPECT_THAT(z, Each(double{0.1F}));
}

TEST_P(Column, MinimumKeepsItsOperandsInOrder) {
  x.assign(5, NAN);
  ASSERT_OK(RunBody("z = minimum(y, x), y = maximum(x, y);"));
  EXPECT_THAT(z, ElementsAre(10, 20, 30, 40, 50));
  EXPECT_THAT(y, Each(testing::IsNan()));
}

TEST_P(Column, SeveralReductionsAreExactOnAnyNumberOfPoints) {
  for (const int32_t n : {0, 1, 256, 257, 256 * 256 + 1}) {
    x.resize(n);
    std::iota(x.begin(), x.end(), 1);
    Doubles out(3, NAN);
    ASSERT_OK(
        Run(R"(stencil f(x: f64[Cell], sum: f64[], twice: f64[], least: f64[]) {
                       sum = sum_over[x](x), twice = sum_over[Cell = 0:stop(x, Cell), K = 0:2](x),
                       least = min_over[x](x); })",
            {View(x), DenseArray(&out[0], {}), DenseArray(&out[1], {}), DenseArray(&out[2], {})}));
    const double sum = n * (n + 1.0) / 2;
    EXPECT_THAT(out, ElementsAre(sum, 2 * sum, n == 0 ? std::numeric_limits<double>::max() : 1));
  }
}

TEST_P(Column, TakesSixHundredFields) {
  std::string parameters;
  std::string sum = "0";
  std::vector<Doubles> fields;
  std::vector<Argument> arguments;
  for (int i = 0; i < 600; ++i) {
    absl::StrAppend(&parameters, "f", i, ": f64[K], ");
    absl::StrAppend(&sum, " + f", i);
    arguments.emplace_back(View(fields.emplace_back(5, i)));
  }
  arguments.emplace_back(View(z));
  ASSERT_OK(
      Run(absl::StrCat("stencil f(", parameters, "z: f64[K]) { z = ", sum, "; }"), arguments));
  EXPECT_THAT(z, Each(599 * 600 / 2));
}

TEST_P(Column, TakesAChainOfTenThousandValues) {
  std::string body = "let a = x;";
  for (int i = 0; i < 5'000; ++i) body += "let a = y - (x - a);";
  ASSERT_OK(RunBody(body + "z = a;"));
  EXPECT_THAT(z, ElementsAre(45'001, 90'002, 135'003, 180'004, 225'005));
}

TEST_P(Column, TakesSixtyLevelsThatEachUseTheLastTwice) {
  std::string body = "let a = x;";
  for (int i = 0; i < 60; ++i) body += "let a = (a[K - 1] + a[K + 1]) / 2;";
  x.resize(125);
  std::iota(x.begin(), x.end(), -60);
  ASSERT_OK(Run(WithBody(body + "z = a;"), {View(x, {Span(-60, 65)}), View(y), View(z), 0}));
  EXPECT_THAT(z, ElementsAre(0, 1, 2, 3, 4));
}

}  // namespace
}  // namespace stencild

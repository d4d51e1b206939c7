// What the GPU backends promise beyond the cases of every backend.

#include <cmath>
#include <limits>
#include <numeric>

#include "absl/strings/str_cat.h"
#include "tests/backends/every_backend.h"

namespace stencild {
namespace {

using ::testing::Each;
using ::testing::ElementsAre;

class Gpu : public EveryBackend {
 protected:
  static absl::Status RunWith(const std::string& text, absl::Span<const Argument> arguments,
                              Setting setting = {}) {
    setting.backend = GetParam();
    return RunProgram(ParseTest(text), setting, arguments);
  }

  // Adds one to each point of a box of that rank, so a point that is missed or done twice shows.
  static absl::StatusOr<Ints> CountVisits(int rank, const Setting& setting) {
    absl::InlinedVector<Axis, 4> axes = {Span(-3, 16), Span(2, 9), Span(0, 23)};
    axes.resize(rank);
    int64_t size = 1;
    for (const Axis& axis : axes) size *= axis.size;
    Ints visits(size);
    absl::Status status =
        RunWith(absl::StrCat("stencil f(x: i32[", std::string("I, J, K", 3 * rank - 2),
                             "]) { x = x + 1; }"),
                {View(visits, axes)}, setting);
    if (!status.ok()) return status;
    return visits;
  }
};
INSTANTIATE_FOR_BACKENDS(Gpu, "cuda");

TEST_P(Gpu, TakesAWidthThatDividesTheFastestExtentAlone) {
  for (int rank = 1; rank <= 3; ++rank) {
    std::vector<int> extents = {8, 3, 5};
    extents.resize(rank);
    EXPECT_THAT(Unwrap(CountVisits(rank, {.work_group = extents, .simd_width = 4})), Each(1));
    extents = {3, 8, 8};
    extents.resize(rank);
    EXPECT_THAT(
        CountVisits(rank, {.work_group = extents, .simd_width = 4}),
        IsError(absl::StatusCode::kInvalidArgument,
                "the SIMD width 4 does not divide 3, the first and fastest-varying extent"));
  }
}

TEST_P(Gpu, VisitsEachPointOnceWhateverTheRankOfTheWorkGroup) {
  EXPECT_THAT(Unwrap(CountVisits(1, {.work_group = {4, 3, 5}})), Each(1));
  EXPECT_THAT(Unwrap(CountVisits(3, {.work_group = {4}})), Each(1));
  EXPECT_THAT(Unwrap(CountVisits(3, {.work_group = {2, 8, 64}})), Each(1));
  EXPECT_THAT(Unwrap(CountVisits(2, {.simd_width = 3})), Each(1));
}

TEST_P(Gpu, FillsAFieldThatIsLongerThanAGridAlongEitherAxis) {
  constexpr int kLong = 131'071;
  for (const auto& [cells, levels] : {std::pair(kLong, 8), std::pair(8, kLong)}) {
    for (const std::vector<int>& extents : {std::vector<int>{}, {8, 1}}) {
      Ints x(size_t{kLong} * 8);
      ASSERT_OK(RunWith("stencil f(x: i32[Cell, K]) { x = 7; }",
                        {View(x, {Span(0, cells), Span(0, levels)})}, {.work_group = extents}));
      EXPECT_EQ(std::ranges::count(x, 7), x.size());
    }
  }
}

TEST_P(Gpu, NarrowOffsetsServeIndicesOfAnySize) {
  constexpr int64_t kFar = -(int64_t{1} << 40) - 2;
  Doubles x = {1, 2, 3, 4};
  Doubles y(3);
  ASSERT_OK(RunWith("stencil f(x: f64[K], y: f64[K]) { y = x[K + 1] * 10 + x; }",
                    {View(x, {Span(kFar, kFar + 4)}), View(y, {Span(kFar, kFar + 3)})}));
  EXPECT_THAT(y, ElementsAre(21, 32, 43));
}

TEST_P(Gpu, ReducesMoreTilesThanThereAreWorkGroups) {
  // A tile has 256 points here, and there are up to 1,024 work groups.
  Ints x(256 * 1024 * 2 + 1);
  std::iota(x.begin(), x.end(), 1);
  int64_t sum = 0;
  int32_t most = 0;
  ASSERT_OK(RunWith(R"(stencil f(x: i32[Cell], sum: i64[], most: i32[]) {
                         sum = sum_over[x](i64(x)), most = max_over[x](x); })",
                    {View(x), DenseArray(&sum, {}), DenseArray(&most, {})}));
  EXPECT_EQ(sum, x.size() * (x.size() + 1) / 2);
  EXPECT_EQ(most, x.size());
}

TEST_P(Gpu, ReducesEqualAndDifferentTypesInOneWorkGroupAndInMany) {
  for (const int n : {0, 1, 256, 257, 256 * 256 + 1}) {
    Ints x(n, 3);
    Doubles reals(2);
    float single = -1;
    int64_t whole = -1;
    uint8_t most = 9;
    ASSERT_OK(RunWith(R"(stencil f(x: i32[Cell], a: f64[], b: f64[], c: f32[], d: i64[], e: u8[]) {
                           a = sum_over[x](f64(x)), b = sum_over[x](f64(x * x)), c = sum_over[x](f32(x)),
                           d = sum_over[x](index(Cell, i64) + 1), e = max_over[x](u8(x)); })",
                      {View(x), DenseArray(&reals[0], {}), DenseArray(&reals[1], {}),
                       DenseArray(&single, {}), DenseArray(&whole, {}), DenseArray(&most, {})}));
    EXPECT_THAT(reals, ElementsAre(3 * n, 9 * n));
    EXPECT_EQ(single, 3 * n);
    EXPECT_EQ(whole, int64_t{n} * (n + 1) / 2);
    EXPECT_EQ(most, n == 0 ? 0 : 3);
  }
}

TEST_P(Gpu, KeepsDenormalsAndRoundsQuotientsAndRootsCorrectly) {
  std::vector<float> x = {1e-40F, 3e-39F};
  for (int i = 1; i < 5000; ++i) x.push_back(std::exp(30 * std::sin(static_cast<float>(i))));
  std::vector<float> quotients = x;
  std::vector<float> roots = x;
  ASSERT_OK(RunWith("stencil f(x: f32[K], q: f32[K], r: f32[K]) { q = x / (x + 3), r = sqrt(x); }",
                    {View(x), View(quotients), View(roots)}));
  for (int i = 0; i < x.size(); ++i) {
    ASSERT_EQ(quotients[i], x[i] / (x[i] + 3)) << x[i];
    ASSERT_EQ(roots[i], std::sqrt(x[i])) << x[i];
  }
}

TEST_P(Gpu, ASumHasTheSameBitsInEveryRunAndWithAnyLaunchOptions) {
  Doubles x(size_t{301} * 35);
  for (int i = 0; i < x.size(); ++i) x[i] = std::exp(20 * std::sin(i));
  const auto sum = [&](const Setting& setting) {
    double total = 0;
    EXPECT_OK(RunWith("stencil f(x: f64[Cell, K], total: f64[]) { total = sum_over[x](x); }",
                      {View(x, {Span(0, 301), Span(0, 35)}), DenseArray(&total, {})}, setting));
    return total;
  };
  const double first = sum({});
  EXPECT_NEAR(first, std::accumulate(x.begin(), x.end(), 0.0L), first * 1e-15);
  EXPECT_EQ(sum({}), first);
  EXPECT_EQ(sum({.work_group = {6, 5}, .simd_width = 2}), first);
}

TEST_P(Gpu, AMinimumKeepsANanOfAnyThread) {
  Doubles x(100'000, 3);
  x[77'777] = NAN;
  double least = 0;
  ASSERT_OK(RunWith("stencil f(x: f64[Cell], least: f64[]) { least = min_over[x](x); }",
                    {View(x), DenseArray(&least, {})}));
  EXPECT_THAT(least, testing::IsNan());
}

TEST_P(Gpu, TakesMoreScalarsAndOutputsThanFitInParametersOrRegisters) {
  constexpr int kCount = 600;
  std::string parameters = "total: f64[]";
  std::string sum = "0";
  std::string outputs;
  double total = 0;
  std::vector<Doubles> fields(kCount, Doubles(3));
  std::vector<Argument> arguments = {DenseArray(&total, {})};
  for (int i = 0; i < kCount; ++i) {
    absl::StrAppend(&parameters, ", a", i, ": f64, x", i, ": f64[K]");
    absl::StrAppend(&outputs, i == 0 ? "" : ", ", "x", i, "[K = 0:3] = x", i, " + a", i);
    absl::StrAppend(&sum, " + a", i, " * x", i);
    arguments.insert(arguments.end(), {static_cast<double>(i), View(fields[i])});
  }
  ASSERT_OK(RunWith(absl::StrCat("stencil f(", parameters, ") {", outputs,
                                 "; total = sum_over[x0](", sum, "); }"),
                    arguments));
  for (int i = 0; i < kCount; ++i) ASSERT_THAT(fields[i], Each(i));
  EXPECT_EQ(total, 3 * (599 * 600 * 1199 / 6));
}

}  // namespace
}  // namespace stencild

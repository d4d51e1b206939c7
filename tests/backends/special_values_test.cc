// NaNs, infinities, signed zeros and long sums, on every backend.

#include <cmath>
#include <limits>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/backends/every_backend.h"

namespace stencild {
namespace {

using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::IsNan;

class SpecialValues : public EveryBackend {
 protected:
  // The least and the greatest of `values`, which are taken as rows of `levels`.
  static Doubles Extremes(Doubles values, int64_t levels = 1) {
    Doubles out(2);
    EXPECT_OK(Run(R"(stencil f(x: f64[Cell, K], least: f64[], most: f64[]) {
                       least = min_over[x](x), most = max_over[x](x); })",
                  {View(values, {Span(0, std::ssize(values) / levels), Span(0, levels)}),
                   DenseArray(&out[0], {}), DenseArray(&out[1], {})}));
    return out;
  }
};
INSTANTIATE_FOR_EVERY_BACKEND(SpecialValues);

// Unlike the numbers themselves, these tell 0 from -0.
std::vector<std::string> Texts(const Doubles& values) {
  std::vector<std::string> texts;
  for (const double value : values) texts.push_back(Scalar(value).ToString());
  return texts;
}

TEST_P(SpecialValues, ExtremesOfADomainAreNanIfAnyPointIs) {
  for (int at = 0; at < 6; ++at) {
    Doubles values = {1, 2, 3, 4, 5, 6};
    values[at] = NAN;
    EXPECT_THAT(Extremes(values, 3), Each(IsNan())) << at;
  }
}

TEST_P(SpecialValues, ExtremesOfADomainMayBeInfinite) {
  EXPECT_THAT(Extremes(Doubles(4, -INFINITY), 2), Each(-INFINITY));
  EXPECT_THAT(Extremes(Doubles(4, INFINITY), 2), Each(INFINITY));
}

TEST_P(SpecialValues, ExtremesOfAnEmptyDomainAreFinite) {
  using Limits = std::numeric_limits<double>;
  EXPECT_THAT(Extremes({}), ElementsAre(Limits::max(), Limits::lowest()));
}

TEST_P(SpecialValues, ALongSumOfFloatsDoesNotDrift) {
  // Adding these one by one in f32 is wrong in the fourth digit.
  constexpr int64_t kCount = 100'000;
  std::vector<float> x(kCount, 288.15F);
  for (const int64_t levels : {int64_t{1}, kCount}) {
    float sum = 0;
    ASSERT_OK(Run("stencil f(x: f32[Cell, K], sum: f32[]) { sum = sum_over[x](x); }",
                  {View(x, {Span(0, kCount / levels), Span(0, levels)}), DenseArray(&sum, {})}));
    EXPECT_FLOAT_EQ(sum / kCount, 288.15F);
  }
}

TEST_P(SpecialValues, AZeroModuloHasTheSignOfTheDivisor) {
  Doubles a = {-1, 1, -0.0, 0, -1.5, 1.5, -1};
  Doubles b = {1, -1, 2, -2, 1, -1, INFINITY};
  ASSERT_OK(Run("stencil f(a: f64[K], b: f64[K]) { a = a % b; }", {View(a), View(b)}));
  EXPECT_EQ(Texts(a), Texts({0, -0.0, 0, -0.0, 0.5, -0.5, INFINITY}));
}

TEST_P(SpecialValues, RoundTakesTiesToTheEvenNumber) {
  Doubles x = {-2.5, -0.5, 0.5, 1.5, 2.5000000000000004};
  ASSERT_OK(Run("stencil f(x: f64[K]) { x = round(x); }", {View(x)}));
  EXPECT_THAT(x, ElementsAre(-2, 0, 0, 2, 3));
  EXPECT_TRUE(std::signbit(x[1]));
}

TEST_P(SpecialValues, APowerOfOneHalfIsPositiveWhereASquareRootIsNot) {
  Doubles x = {-0.0, -INFINITY, 6.25, -1};
  ASSERT_OK(Run("stencil f(x: f64[K]) { x = x ** 0.5; }", {View(x)}));
  EXPECT_THAT(x, ElementsAre(0, INFINITY, 2.5, IsNan()));
  EXPECT_FALSE(std::signbit(x[0]));
}

TEST_P(SpecialValues, MinimumAndMaximumOfTwoZerosGiveTheFirst) {
  Doubles x = {-0.0};
  Doubles y = {0};
  ASSERT_OK(Run("stencil f(x: f64[K], y: f64[K]) { x = minimum(0.0, x), y = maximum(-0.0, y); }",
                {View(x), View(y)}));
  EXPECT_EQ(Texts({x[0], y[0]}), Texts({0, -0.0}));
}

}  // namespace
}  // namespace stencild

// The reference backend and constant folding both depend on this arithmetic, so the expected values
// are written out here.

#include "base/values/arithmetic.h"

#include <cmath>
#include <limits>

#include "base/sha256.h"
#include "gtest/gtest.h"
#include "stencild/base/interval.h"

namespace stencild {

void PrintTo(const Scalar& value, std::ostream* out) {
  *out << Name(value.type()) << ' ' << value.ToString();
}

namespace {

using enum Operator;

constexpr int32_t kLowest = std::numeric_limits<int32_t>::min();
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

Scalar Binary(Operator op, Scalar a, Scalar b) { return Evaluate(op, {a, b}, a.type()); }

TEST(Arithmetic, IntegerModuloAndFloorDivisionFollowPython) {
  EXPECT_EQ(Binary(kModulo, -1, 2), Scalar(1));
  EXPECT_EQ(Binary(kModulo, 7, -3), Scalar(-2));
  EXPECT_EQ(Binary(kModulo, -6, 3), Scalar(0));
  EXPECT_EQ(Binary(kFloorDivide, -7, 2), Scalar(-4));
  EXPECT_EQ(Binary(kFloorDivide, -7, -2), Scalar(3));
  EXPECT_EQ(Binary(kModulo, -1.5, 2.0), Scalar(0.5));
}

TEST(Arithmetic, IntegerDivisionAndFmodFollowC) {
  EXPECT_EQ(Binary(kDivide, -7, 2), Scalar(-3));
  EXPECT_EQ(Binary(kFmod, -7, 2), Scalar(-1));
}

TEST(Arithmetic, NoIntegerDivisionTraps) {
  for (const Operator op : {kDivide, kFloorDivide, kModulo, kFmod}) {
    EXPECT_EQ(Binary(op, 5, 0), Scalar(0));
  }
  EXPECT_EQ(Binary(kDivide, kLowest, -1), Scalar(kLowest));
  EXPECT_EQ(Binary(kModulo, kLowest, -1), Scalar(0));
}

TEST(Arithmetic, IntegersWrap) {
  EXPECT_EQ(Binary(kSubtract, kLowest, 1), Scalar(std::numeric_limits<int32_t>::max()));
  EXPECT_EQ(Binary(kMultiply, uint16_t{65535}, uint16_t{65535}), Scalar(uint16_t{1}));
}

TEST(Arithmetic, IntegerPowersAreExact) {
  EXPECT_EQ(Binary(kPower, int64_t{3}, int64_t{39}), Scalar(int64_t{4052555153018976267}));
  EXPECT_EQ(Binary(kPower, 0, 0), Scalar(1));
  EXPECT_EQ(Binary(kPower, 2, -1), Scalar(0));
  EXPECT_EQ(Binary(kPower, -1, -3), Scalar(-1));
}

TEST(Arithmetic, MinimumAndMaximumGiveTheFirstOperandIfEitherIsNan) {
  for (const Operator op : {kMinimum, kMaximum}) {
    EXPECT_EQ(Binary(op, 1.0, kNan), Scalar(1.0));
    EXPECT_TRUE(std::isnan(Binary(op, kNan, 1.0).get<double>()));
  }
}

TEST(Arithmetic, CastsToIntegersTruncateAndSaturate) {
  EXPECT_EQ(Cast(-2.9, ScalarType::kI32), Scalar(-2));
  EXPECT_EQ(Cast(-1e30, ScalarType::kI32), Scalar(kLowest));
  EXPECT_EQ(Cast(300.0, ScalarType::kU8), Scalar(uint8_t{255}));
  EXPECT_EQ(Cast(kNan, ScalarType::kI32), Scalar(0));
  EXPECT_EQ(Cast(0.5, ScalarType::kBool), Scalar(true));
}

TEST(Arithmetic, AMaximumStartsFromTheLowestFiniteValue) {
  EXPECT_EQ(ReductionStart(kMaximum, ScalarType::kF64),
            Scalar(std::numeric_limits<double>::lowest()));
}

TEST(Operators, AreFoundByTheirNames) {
  for (int i = 1; i <= static_cast<int>(kLastOperator); ++i) {
    EXPECT_EQ(OperatorNamed(Name(static_cast<Operator>(i))), static_cast<Operator>(i));
  }
  EXPECT_EQ(Name(kSelect), "where");
  EXPECT_EQ(Name(kAtanh), "atanh");
}

TEST(Interval, AnEmptyOneAddsNothingToAHull) {
  const Interval both = Hull({10, 10}, {11, 11});
  EXPECT_TRUE(both.empty());
  EXPECT_TRUE(Intersection(both, {0, 5}).empty());
  EXPECT_EQ(Hull({10, 10}, {0, 5}), (Interval{0, 5}));
}

TEST(Sha256, MatchesThePublishedVector) {
  EXPECT_EQ(Sha256("abc"), "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
}

}  // namespace
}  // namespace stencild

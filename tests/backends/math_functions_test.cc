// The errors of the CPU's math functions, measured against the C library in `long double`.

#include <array>
#include <bit>
#include <cmath>
#include <cstdlib>
#include <iostream>
#include <limits>
#include <numbers>
#include <random>

#include "absl/strings/str_cat.h"
#include "tests/backends/every_backend.h"

namespace stencild {
namespace {

struct Function {
  const char* name;
  long double (*exact)(long double);
  // In units in the last place. docs/reference/targets.md has the same bounds.
  double bound;
};

constexpr auto kFunctions = std::to_array<Function>({
    {"exp", expl, 1.5}, {"log", logl, 1.5},   {"log10", log10l, 1},  {"cbrt", cbrtl, 1},
    {"sin", sinl, 1},   {"cos", cosl, 1},     {"tan", tanl, 2.5},    {"asin", asinl, 3},
    {"acos", acosl, 2}, {"atan", atanl, 2.5}, {"sinh", sinhl, 3},    {"cosh", coshl, 2},
    {"tanh", tanhl, 3}, {"asinh", asinhl, 3}, {"acosh", acoshl, 3},  {"atanh", atanhl, 3},
    {"erf", erfl, 2},   {"erfc", erfcl, 4},   {"gamma", tgammal, 3},
});

// STENCILD_MATH_SAMPLES sets how many arguments each range gets.
int Samples() {
  const char* text = std::getenv("STENCILD_MATH_SAMPLES");
  return text != nullptr ? std::stoi(text) : 2000;
}

template <typename T>
std::vector<T> SpecialNumbers() {
  using Limits = std::numeric_limits<T>;
  std::vector<T> numbers = {NAN};
  for (const T size : std::vector<T>{0, Limits::denorm_min(), Limits::min() / 3, Limits::min(), 0.5,
                                     1, 2, 3, 129, 0x1p40, Limits::max(), INFINITY}) {
    numbers.insert(numbers.end(), {size, -size});
  }
  return numbers;
}

template <typename T>
std::vector<T> Arguments() {
  std::mt19937_64 engine(::testing::UnitTest::GetInstance()->random_seed());
  std::uniform_real_distribution<double> uniform(-1, 1);
  std::vector<T> x = SpecialNumbers<T>();
  for (int i = 0; i < Samples(); ++i) {
    for (const double size : {0.1, 1.0, 3.0, 30.0, 120.0, 800.0, 4e4})
      x.push_back(size * uniform(engine));
    const double tiny = uniform(engine) * std::exp2(-25 * (1 + uniform(engine)));
    x.push_back(1 + tiny);
    x.push_back(tiny);
    // A sine or a cosine nearly vanishes here.
    x.push_back(std::round(std::exp2(15 + 15 * uniform(engine))) * std::numbers::pi_v<long double> /
                2);
    using Bits = std::conditional_t<sizeof(T) == 4, uint32_t, uint64_t>;
    x.push_back(std::bit_cast<T>(static_cast<Bits>(engine())));
  }
  return x;
}

// A wrong NaN, infinity or sign of zero counts as an infinite error.
template <typename T>
double ErrorInUlps(T actual, long double exact) {
  using Limits = std::numeric_limits<T>;
  const auto rounded = static_cast<T>(exact);
  if (std::isnan(actual) || std::isnan(exact))
    return std::isnan(actual) && std::isnan(exact) ? 0 : INFINITY;
  if (std::signbit(actual) != std::signbit(exact)) return INFINITY;
  if (std::isinf(rounded) || exact == 0) return actual == rounded ? 0 : INFINITY;
  const int exponent = std::max(std::ilogb(exact), Limits::min_exponent - 1);
  return std::ldexp(std::abs(actual - exact), Limits::digits - 1 - exponent);
}

template <typename T>
std::vector<T> Apply(const std::string& expression, std::vector<T> x, std::vector<T> y) {
  const std::string type(Name(TypeOf<T>()));
  EXPECT_OK(RunProgram(ParseTest(absl::StrCat("stencil f(x: ", type, "[K], y: ", type,
                                              "[K]) { x = ", expression, "; }")),
                       {}, {View(x), View(y)}));
  return x;
}

template <typename T>
class MathFunctions : public testing::Test {};
using Floats = testing::Types<float, double>;
TYPED_TEST_SUITE(MathFunctions, Floats);

TYPED_TEST(MathFunctions, StayWithinTheirBounds) {
  const std::vector<TypeParam> x = Arguments<TypeParam>();
  for (const Function& function : kFunctions) {
    const auto y = Apply(absl::StrCat(function.name, "(x)"), x, x);
    double worst = 0;
    for (size_t i = 0; i < x.size(); ++i) {
      // The library computes these, and has errors of its own.
      const bool is_rare = std::fpclassify(x[i]) == FP_SUBNORMAL ||
                           (function.exact == tgammal &&
                            (x[i] < 0 || y[i] > std::numeric_limits<TypeParam>::max() / 2));
      const double error = ErrorInUlps(y[i], function.exact(x[i]));
      ASSERT_LE(error, is_rare ? 10 : function.bound)
          << function.name << " of " << std::hexfloat << x[i] << " is " << y[i];
      if (!is_rare) worst = std::max(worst, error);
    }
    std::cout << function.name << ": " << worst << "\n";
  }
}

TEST(SinesOfDoubles, AreNearlyAlwaysRoundedCorrectly) {
  const std::vector<double> x = Arguments<double>();
  const auto sines = Apply("sin(x)", x, x);
  const auto cosines = Apply("cos(x)", x, x);
  for (size_t i = 0; i < x.size(); ++i) {
    if (!(std::abs(x[i]) <= 0x1p30)) continue;
    ASSERT_LE(ErrorInUlps(sines[i], sinl(x[i])), 0.51) << std::hexfloat << x[i];
    ASSERT_LE(ErrorInUlps(cosines[i], cosl(x[i])), 0.51) << std::hexfloat << x[i];
  }
}

TYPED_TEST(MathFunctions, APowerStaysWithinItsBoundAndARemainderIsExact) {
  std::vector<TypeParam> x = Arguments<TypeParam>();
  std::vector<TypeParam> y = x;
  std::ranges::shuffle(y, std::mt19937(::testing::UnitTest::GetInstance()->random_seed()));
  for (size_t i = 0; i < y.size(); i += 5) y[i] = std::round(y[i]);
  for (const TypeParam a : SpecialNumbers<TypeParam>()) {
    for (const TypeParam b : SpecialNumbers<TypeParam>()) x.push_back(a), y.push_back(b);
  }
  const auto powers = Apply("x ** y", x, y);
  const auto remainders = Apply("fmod(x, y)", x, y);
  std::array<double, 2> worst = {};
  for (size_t i = 0; i < x.size(); ++i) {
    // Widening makes a signalling NaN quiet, which pow() treats differently.
    if (std::isnan(powers[i]) && std::isnan(std::pow(x[i], y[i]))) continue;
    const bool is_large = std::abs(y[i]) > 8;
    const double error = ErrorInUlps(powers[i], powl(x[i], y[i]));
    ASSERT_LE(error, is_large ? 3 : 1)
        << std::hexfloat << x[i] << " ** " << y[i] << " is " << powers[i];
    worst[is_large] = std::max(worst[is_large], error);
  }
  for (size_t i = 0; i < x.size(); ++i) {
    ASSERT_EQ(ErrorInUlps(remainders[i], fmodl(x[i], y[i])), 0)
        << std::hexfloat << x[i] << ", " << y[i];
  }
  std::cout << "power: " << worst[0] << ", and with large exponents " << worst[1] << "\n";
}

TYPED_TEST(MathFunctions, TheAngleOfAPointStaysWithinItsBound) {
  std::vector<TypeParam> y = Arguments<TypeParam>();
  std::vector<TypeParam> x = y;
  std::ranges::shuffle(x, std::mt19937(::testing::UnitTest::GetInstance()->random_seed()));
  for (const TypeParam a : SpecialNumbers<TypeParam>()) {
    for (const TypeParam b : SpecialNumbers<TypeParam>()) y.push_back(a), x.push_back(b);
  }
  const auto angles = Apply("atan2(x, y)", y, x);
  double worst = 0;
  for (size_t i = 0; i < y.size(); ++i) {
    worst = std::max(worst, ErrorInUlps(angles[i], atan2l(y[i], x[i])));
    ASSERT_LE(worst, 3) << std::hexfloat << y[i] << ", " << x[i] << " gives " << angles[i];
  }
  std::cout << "atan2: " << worst << "\n";
}

TYPED_TEST(MathFunctions, AreExactWhereUsersRelyOnIt) {
  using Values = std::vector<TypeParam>;
  const auto of = [](const char* expression, const Values& x) { return Apply(expression, x, x); };
  EXPECT_EQ(of("log10(x)", {1, 10, 100, 1000, 1e6, 1e10}), Values({0, 1, 2, 3, 6, 10}));
  EXPECT_EQ(of("cbrt(x)", {1, 8, -27, 125, 1e6, 0.125}), Values({1, 2, -3, 5, 100, 0.5}));
  EXPECT_EQ(of("gamma(x)", {1, 2, 3, 4, 5, 11}), Values({1, 1, 2, 6, 24, 3'628'800}));
  EXPECT_EQ(of("10 ** x", {0, 1, 2, 9, 10}), Values({1, 10, 100, 1e9, 1e10}));
  EXPECT_EQ(of("exp(x) + cos(x) + cosh(x) + erfc(x)", {0}), Values({4}));
}

// `spread` is computed in whole vectors and in a masked one.
TYPED_TEST(MathFunctions, GiveTheSameBitsInEveryKindOfLoop) {
  const std::string type(Name(TypeOf<TypeParam>()));
  std::string sum = "x ** x";
  for (const Function& function : kFunctions)
    absl::StrAppend(&sum, " + ", function.name, function.exact == acoshl ? "(1 + x)" : "(x)");
  std::vector<TypeParam> x(37);
  for (size_t i = 0; i < x.size(); ++i) x[i] = (i + 1) / 38.0;
  const std::vector<TypeParam> spread = Apply(sum, x, x);
  const auto single =
      Unwrap(Load(ParseTest(absl::StrCat("stencil f(x: ", type, "[]) { x = ", sum, "; }")), {}));
  for (TypeParam& alone : x) ASSERT_OK(single->Run({DenseArray(&alone, {})}));
  EXPECT_EQ(x, spread);
}

}  // namespace
}  // namespace stencild

// How the compiled backends round.

#include <bit>
#include <cmath>
#include <random>

#include "absl/strings/str_cat.h"
#include "base/values/arithmetic.h"
#include "runtime/cpu/host.h"
#include "tests/backends/every_backend.h"
#include "tests/backends/random/argument_generator.h"

namespace stencild {
namespace {

using ::testing::Each;

using Rounding = EveryBackend;
INSTANTIATE_FOR_BACKENDS(Rounding, "cpu", "cuda");

TEST_P(Rounding, FusesMultiplyAndAddUnlessToldNotTo) {
  if (GetParam() == "cpu" && runtime::cpu::HostRuns("x86-64") &&
      !runtime::cpu::HostRuns("x86-64-v3")) {
    GTEST_SKIP() << "this processor cannot fuse them";
  }
  const ir::Program program = ParseTest("stencil f(x: f64[K], y: f64[K]) { y = x * x - 1; }");
  Doubles x(7, 1 + 0x1p-30);
  Doubles y(7);
  ASSERT_OK(RunProgram(program, {.backend = GetParam()}, {View(x), View(y)}));
  EXPECT_THAT(y, Each(0x1p-29 + 0x1p-60));
  ASSERT_OK(RunProgram(program, {.backend = GetParam(), .fused_multiply_add = false},
                       {View(x), View(y)}));
  EXPECT_THAT(y, Each(0x1p-29));
}

TEST_P(Rounding, LetsEqualProductsCancel) {
  Doubles x = {0.1, 1.7, 2.3, 0.9, 1.1, 3.7, 1.3};
  Doubles y = x;
  ASSERT_OK(Run("stencil f(x: f64[K], y: f64[K]) { y = x * y - y * x; }", {View(x), View(y)}));
  EXPECT_THAT(y, Each(0));
}

TEST_P(Rounding, APowerIsWithinOneUnitInTheLastPlace) {
  std::mt19937 engine(::testing::UnitTest::GetInstance()->random_seed());
  std::uniform_real_distribution<double> uniform(-1, 1);
  Doubles x;
  Doubles y;
  for (const double binades : {1e-3, 1.0, 40.0, 127.0}) {
    for (int i = 0; i < 20'000; ++i) {
      x.push_back(std::exp2(binades * uniform(engine)));
      y.push_back(7.9 * uniform(engine));
    }
  }
  Doubles powers = x;
  ASSERT_OK(Run("stencil f(x: f64[K], y: f64[K]) { x = x ** y; }", {View(powers), View(y)}));
  for (size_t i = 0; i < x.size(); ++i) {
    ASSERT_TRUE(random::Agree(powers[i], std::pow(x[i], y[i]), 1)) << x[i] << " ** " << y[i];
  }
}

TEST_P(Rounding, APowerIsExactIfItCanBeAndHasTheSpecialCasesOfC) {
  Doubles x = {10, 4, 49, 7, 1, 1, -2, -2, 0, 0x1p-1060, 0x1p200, 0x1p-133, 2, INFINITY, NAN};
  Doubles y = {2, 1.5, 2.5, 0, 3.3, NAN, 3, 0.25, -1, 0.25, 6, 8, 100, -0.3, 0};
  ASSERT_OK(Run("stencil f(x: f64[K], y: f64[K]) { x = x ** y; }", {View(x), View(y)}));
  EXPECT_THAT(x, testing::ElementsAre(100, 8, 16807, 1, 1, 1, -8, testing::IsNan(), INFINITY,
                                      0x1p-265, INFINITY, 0x1p-1064, 0x1p100, 0, 1));
}

// Numbers at which division and powers change their ways, with both signs.
Doubles EdgeCases() {
  Doubles cases = {NAN, std::bit_cast<double>(0x7ff0'0000'0000'0001)};
  for (const double size :
       Doubles{0, 0x1p-1074, 0x1.8p-1050, 0x1.fp-1023, 0x1p-1022, 0x1.3p-970, 0x1.fp-501,
               0x1.1p-500, 1e-15, 1, 3, 0x1.fffffffffffffp0, 0x1.ep499, 0x1.1p500, 0x1.7p1018,
               0x1.fffffffffffffp1023, INFINITY}) {
    cases.insert(cases.end(), {size, -size});
  }
  return cases;
}

TEST_P(Rounding, APowerWithAConstantExponentIsRightForEveryKindOfBase) {
  for (const double y : {0.16, -0.93, 0.97, -3.5, 7.75, 10.5, -2.0}) {
    const Doubles x = EdgeCases();
    Doubles powers = x;
    ASSERT_OK(Run(absl::StrCat("stencil f(x: f64[K]) { x = x ** (", y, "); }"), {View(powers)}));
    for (size_t i = 0; i < x.size(); ++i) {
      EXPECT_TRUE(random::Agree(powers[i], std::pow(x[i], y), 1))
          << x[i] << " ** " << y << " is " << powers[i];
    }
  }
}

// A GPU has a quicker way for kernels with much arithmetic and many divisions. These programs get
// theirs from a factor that is exactly 1.
TEST_P(Rounding, EachOfManyDivisionsIsRoundedCorrectly) {
  Doubles a;
  Doubles b;
  for (const double first : EdgeCases()) {
    for (const double second : EdgeCases()) a.push_back(first), b.push_back(second);
  }
  std::mt19937 engine(::testing::UnitTest::GetInstance()->random_seed());
  std::uniform_real_distribution<double> uniform(-1, 1);
  for (const double binades : {1.0, 490.0, 1023.0}) {
    for (int i = 0; i < 5'000; ++i) {
      for (Doubles* each : {&a, &b}) {
        each->push_back(uniform(engine) * std::exp2(binades * uniform(engine)));
      }
    }
  }
  a.resize(a.size() / 5 * 5);
  b.resize(a.size());
  std::string one = "one";
  for (int i = 0; i < 8; ++i) one = absl::StrCat("exp(", one, " / one - one)");
  for (const std::string quotient :
       {"a / b", "scan forward K (last = 0.0) { yield where(last == 12345.0, last, a / b); }"}) {
    Doubles out = a;
    const absl::InlinedVector<Axis, 4> shape = {Span(0, std::ssize(a) / 5), Span(0, 5)};
    Doubles ones(a.size(), 1);
    ASSERT_OK(Run(absl::StrCat("stencil f(a: f64[Cell, K], b: f64[Cell, K], one: f64[Cell, K]) {",
                               "let quotient = ", quotient, "; a = quotient * ", one, "; }"),
                  {View(out, shape), View(b, shape), View(ones, shape)}));
    for (size_t i = 0; i < a.size(); ++i) {
      ASSERT_TRUE(random::Agree(out[i], a[i] / b[i], 0))
          << std::hexfloat << a[i] << " / " << b[i] << " is " << out[i];
    }
  }
}

template <typename T>
void ExpectMathLikeTheReference(const std::string& backend) {
  // CUDA documents up to 10 for tgamma, and glibc's own error comes on top.
  const int ulps = backend == "cpu" ? 4 : 13;
  const std::string type(Name(TypeOf<T>()));
  std::string parameters;
  std::string body;
  std::vector<Operator> ops = {Operator::kPower};
  for (int op = static_cast<int>(Operator::kFloor); op <= static_cast<int>(kLastOperator); ++op) {
    ops.push_back(static_cast<Operator>(op));
  }
  std::vector<T> x = {-2.5, -0.75, 0, 0.125, 0.5, 0.99, 1.5, 7.25, 20, NAN, INFINITY};
  std::vector<std::vector<T>> results(ops.size(), x);
  std::vector<Argument> arguments = {View(x)};
  for (int i = 0; i < ops.size(); ++i) {
    absl::StrAppend(&parameters, ", y", i, ": ", type, "[K]");
    absl::StrAppend(&body, "y", i, " = ", Name(ops[i]), Arity(ops[i]) == 2 ? "(x, x);" : "(x);");
    arguments.emplace_back(View(results[i]));
  }
  ASSERT_OK(RunProgram(
      ParseTest(absl::StrCat("stencil f(x: ", type, "[K]", parameters, ") {", body, "}")),
      {.backend = backend}, arguments));
  for (int i = 0; i < ops.size(); ++i) {
    for (int k = 0; k < x.size(); ++k) {
      const T expected = Evaluate(ops[i], {x[k], x[k]}, TypeOf<T>()).template get<T>();
      EXPECT_TRUE(random::Agree(results[i][k], expected, ulps))
          << Name(ops[i]) << " of " << x[k] << " is " << results[i][k];
    }
  }
}

TEST_P(Rounding, HasEveryMathFunctionInDoublePrecision) {
  ExpectMathLikeTheReference<double>(GetParam());
}
TEST_P(Rounding, HasEveryMathFunctionInSinglePrecision) {
  ExpectMathLikeTheReference<float>(GetParam());
}

}  // namespace
}  // namespace stencild

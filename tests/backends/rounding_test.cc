// How the compiled backends round.

#include <cmath>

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

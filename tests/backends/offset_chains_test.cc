// Values that are stored beneath a dynamic offset.

#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/backends/every_backend.h"

namespace stencild {
namespace {

using ::testing::ElementsAre;

using OffsetChains = EveryBackend;
INSTANTIATE_FOR_EVERY_BACKEND(OffsetChains);

// Doubles `x` seven times, which makes it costly enough to store.
std::string Times128() {
  std::string text;
  for (int i = 0; i < 7; ++i) text += "let x = x + x;";
  return text;
}

TEST_P(OffsetChains, InterpolateTwentyTimes) {
  Doubles a = {1, 4, 9, 16, 25, 36};
  Ints lower = {0, -1, -2, -2, -2, -2};
  Ints upper = {1, 1, 1, 1, 1, 0};
  Doubles expected = a;
  std::string body = "let x = a;";
  for (int i = 0; i < 20; ++i) {
    body += "let x = x[K + lower] + x[K + upper];";
    const Doubles old = expected;
    for (int k = 0; k < 6; ++k) expected[k] = old[k + lower[k]] + old[k + upper[k]];
  }
  ASSERT_OK(RunChecked("stencil f(a: f64[K], lower: i32[K], upper: i32[K]) {" + body + "a = x; }",
                       {View(a), View(lower), View(upper)}));
  EXPECT_EQ(a, expected);
}

TEST_P(OffsetChains, ReadAConstantFarBeyondTheFields) {
  Doubles a = {1, 2, 3};
  Ints far = {-1000, 1, 1'000'000};
  ASSERT_OK(Run(absl::StrCat("stencil f(a: f64[K], far: i32[K]) {",
                             "let x = concat_where(K < 0, 10, concat_where(K < 3, a, 20));",
                             Times128(), "a = (x[K + far] + x) / 128; }"),
                {View(a), View(far)}));
  EXPECT_THAT(a, ElementsAre(11, 5, 23));
}

TEST_P(OffsetChains, NeedNoMemoryUpToABoundThatIsFarBeyondTheFields) {
  for (const char* bound : {"n", "n - 1", "1000000000000"}) {
    Doubles a = {1, 2, 3};
    Ints d = {1, 1, -2};
    ASSERT_OK(
        Run(absl::StrCat("stencil f(a: f64[K], d: i32[K], n: i64) { let x = concat_where(K < ",
                         bound, ", a, 0);", Times128(), "a = (x[K + d] + x) / 128; }"),
            {View(a), View(d), Scalar(int64_t{1} << 40)}));
    EXPECT_THAT(a, ElementsAre(3, 5, 4)) << bound;
  }
}

TEST_P(OffsetChains, ReportAReadOutsideTheFieldsInCheckingMode) {
  Doubles a = {1, 2, 3};
  Ints far = {0, 50, 0};
  EXPECT_THAT(
      RunChecked(absl::StrCat("stencil f(a: f64[K], far: i32[K]) { let x = where(a > 0, a, 1);",
                              Times128(), "a = x[K + far] + x; }"),
                 {View(a), View(far)}),
      IsOutOfRange("'a'"));
}

}  // namespace
}  // namespace stencild

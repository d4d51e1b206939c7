// The CPU's ways with contiguous levels: transposed blocks, streamed columns and joined loops. The
// random programs have too few levels for the first two.

#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "gmock/gmock.h"
#include "runtime/cpu/threads.h"
#include "tests/backends/random/argument_generator.h"
#include "tests/backends/random/dice.h"
#include "tests/in_process.h"
#include "tests/status_matchers.h"

namespace stencild {
namespace {

// Small whole numbers on Cell and K, next to a page that must not be touched.
template <typename T>
class Field {
 public:
  Field(int64_t columns, int64_t levels, int seed, bool flush_with_end)
      : columns_(columns), levels_(levels), memory_(columns * levels * sizeof(T), flush_with_end) {
    random::Dice dice(seed);
    for (T& value : values()) value = dice.Between(1, 9);
  }

  absl::Span<T> values() {
    return {reinterpret_cast<T*>(memory_.data()), size_t(columns_ * levels_)};
  }
  Array array() { return DenseArray(values().data(), {Span(0, columns_), Span(0, levels_)}); }

 private:
  int64_t columns_;
  int64_t levels_;
  random::GuardedMemory memory_;
};

template <typename T>
class LongColumns : public testing::Test {
 protected:
  // The body may use `a` and `b`, and T for their type.
  static ir::Program Program(const std::string& body) {
    const std::string text = absl::StrCat("stencil f(a: T[Cell, K], b: T[Cell, K]) {", body, "}");
    return ParseTest(absl::StrReplaceAll(text, {{"T", Name(TypeOf<T>())}}));
  }

  static void ExpectLikeTheReference(const std::string& body, const std::vector<int64_t>& columns,
                                     const std::vector<int64_t>& levels) {
    const ir::Program program = Program(body);
    const auto executable = Unwrap(Load(program, {.fused_multiply_add = false}));
    for (const int64_t n : columns) {
      for (const int64_t k : levels) {
        for (const bool flush_with_end : {false, true}) {
          Field<T> a(n, k, 1, flush_with_end), b(n, k, 2, flush_with_end), expected(n, k, 2, false);
          ASSERT_OK(executable->Run({a.array(), b.array()}));
          ASSERT_OK(RunProgram(program, {.backend = "reference"}, {a.array(), expected.array()}));
          ASSERT_TRUE(b.values() == expected.values()) << n << " by " << k;
        }
      }
    }
  }
};
using Floats = testing::Types<float, double>;
TYPED_TEST_SUITE(LongColumns, Floats);

TYPED_TEST(LongColumns, AScanCrossesItsBlocksInEitherDirection) {
  for (const char* direction : {"forward", "backward"}) {
    this->ExpectLikeTheReference(
        absl::StrCat("let s = scan ", direction, " K (c = T(1)) { yield c / 2 + a; }; b = s;"),
        {1, 19, 33}, {1, 3, 8, 65, 263, 519});
  }
}

TYPED_TEST(LongColumns, AScanMayShiftItsInputPastEitherEnd) {
  this->ExpectLikeTheReference(R"(
    let s = scan forward K (c = T(0)) {
      yield c / 2 + concat_where(K = 2:, a[K - 2] * c, c) / 16 + concat_where(K = :stop(a, K) - 1, a[K + 1] + c, c) / 8;
    };
    b = s;)",
                               {3, 17}, {2, 9, 131});
}

TYPED_TEST(LongColumns, AFoldKeepsItsOrder) {
  const ir::Program program =
      ParseTest(absl::StrCat("stencil f(a: ", Name(TypeOf<TypeParam>()),
                             "[Cell, K], sum: f64[]) { sum = sum_over[a](f64(a) / 7); }"));
  Field<TypeParam> a(301, 203, 1, true);
  Array transposed = a.array();
  std::swap(transposed.axes[0], transposed.axes[1]);
  for (const Array& array : {a.array(), transposed}) {
    double actual = 0, expected = 0;
    ASSERT_OK(RunProgram(program, {}, {array, DenseArray(&actual, {})}));
    ASSERT_OK(RunProgram(program, {.backend = "reference"}, {array, DenseArray(&expected, {})}));
    EXPECT_EQ(actual, expected);
  }
}

TYPED_TEST(LongColumns, ShortColumnsAreJoinedOnlyWhereThatChangesNothing) {
  for (const char* body : {
           "b = a / 3 + b;",
           "b[Cell = 1:stop(b, Cell) - 2] = a[Cell - 1] * a[Cell + 2];",
           "b[K = 1:] = a;",
           "b = a + T(index(K));",
           "b = a + T(index(Cell));",
           "b = a - a[Cell = 2];",
           "b = a - a[K = 0];",
           "b = a - a[Cell = 3, K = 0];",
           "b[K = 0:1] = a * a;",
       }) {
    SCOPED_TRACE(body);
    this->ExpectLikeTheReference(body, {4, 61, 1031}, {1, 2, 5});
  }
}

TYPED_TEST(LongColumns, ACallThatExceedsTheCachesWritesExactlyItsDomain) {
  constexpr int64_t kLevels = 83;
  const int64_t columns = int64_t{52'000} * runtime::cpu::MostThreads();
  if (columns > 500'000) GTEST_SKIP() << "so many threads would need too large a grid";
  Field<TypeParam> a(columns, kLevels, 1, true), b(columns, kLevels, 2, true),
      expected(columns, kLevels, 2, true);
  for (int64_t at = 0; at < columns * kLevels; ++at) {
    if (at % kLevels >= 3 && at % kLevels < 82) expected.values()[at] = 2 * a.values()[at - 1];
  }
  ASSERT_OK(RunProgram(this->Program("b[K = 3:82] = 2 * a[K - 1];"), {}, {a.array(), b.array()}));
  EXPECT_TRUE(b.values() == expected.values());
}

}  // namespace
}  // namespace stencild

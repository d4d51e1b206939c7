// The CPU's ways with a grid whose rows are contiguous: sweeps by rows, edges and streaming stores.
// These grids are much wider than those of the random programs.

#include <algorithm>
#include <limits>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "gmock/gmock.h"
#include "runtime/cpu/threads.h"
#include "tests/backends/random/dice.h"
#include "tests/in_process.h"
#include "tests/status_matchers.h"

namespace stencild {
namespace {

using Doubles = std::vector<double>;

// Small whole numbers on I, J and K. Each row starts a cache line, and has a gap after it.
class Grid {
 public:
  Grid(int64_t columns, int64_t rows, int64_t levels, int seed) {
    const int64_t stride = (columns + 16) / 8 * 8;
    values_.resize(stride * rows * levels + 8);
    skipped_ = -reinterpret_cast<uintptr_t>(values_.data()) % 64 / sizeof(double);
    random::Dice dice(seed);
    std::generate(values_.begin() + skipped_, values_.end(), [&] { return dice.Between(1, 9); });
    axes_ = {{.size = columns, .stride = 1},
             {.size = rows, .stride = stride * levels},
             {.size = levels, .stride = stride}};
  }

  Array array() { return {.data = &values_[skipped_], .axes = axes_}; }
  // This includes the gaps.
  absl::Span<const double> memory() const { return {&values_[skipped_], values_.size() - 8}; }
  double& at(int64_t i, int64_t j, int64_t k) {
    return values_[skipped_ + i + j * axes_[1].stride + k * axes_[2].stride];
  }

 private:
  Doubles values_;
  size_t skipped_;
  absl::InlinedVector<Axis, 4> axes_;
};

// Runs `body` once for each pair of values of the bounds `low` and `high`.
void ExpectLikeTheReference(const std::string& body, int64_t columns,
                            const std::vector<std::pair<int64_t, int64_t>>& bounds = {{0, 0}}) {
  const ir::Program program = ParseTest(absl::StrCat(
      "stencil f(a: f64[I, J, K], b: f64[I, J, K], low: i64, high: i64) {", body, "}"));
  for (const auto& [low, high] : bounds) {
    const auto run = [&](const char* backend) {
      Grid a(columns, 3, 6, 1);
      Grid b(columns, 3, 6, 2);
      EXPECT_OK(RunProgram(program, {.backend = backend, .fused_multiply_add = false},
                           {a.array(), b.array(), Scalar(low), Scalar(high)}));
      return Doubles(b.memory().begin(), b.memory().end());
    };
    EXPECT_TRUE(run("cpu") == run("reference")) << columns << " columns, " << low << " to " << high;
  }
}

TEST(WideGrids, EachColumnOfARowKeepsItsOwnCarries) {
  for (const int64_t columns : {3, 129, 257, 601}) {
    ExpectLikeTheReference(R"(
      let sum, count, seen = scan backward K (s = a[K = 0], n = i32(0), big = false) {
        yield s * 0.5 + a[I + 1], n + i32(big), big or a > 7;
      };
      b[I = :)" + absl::StrCat(columns - 1) +
                               "] = where(seen, sum, -sum) + f64(count);",
                           columns);
  }
}

TEST(WideGrids, EdgesMayLieAnywhere) {
  constexpr int64_t kFar = std::numeric_limits<int64_t>::max();
  ExpectLikeTheReference(R"(
    let west = concat_where(J = 1:, concat_where(I = :low, 1 / a, a), a);
    let east = concat_where(I = high:, a * a, concat_where(J = :1, -a, west));
    b[I = 1:69] = east[I - 1] + concat_where(I = low:high, 2 * a, 0) * east[I + 1];)",
                         70,
                         {{0, 70},
                          {1, 69},
                          {8, 9},
                          {9, 8},
                          {17, 34},
                          {34, 36},
                          {35, 43},
                          {42, 64},
                          {-kFar, kFar},
                          {kFar, -kFar},
                          {-kFar, -kFar}});
  ExpectLikeTheReference(R"(
    let edge = 1 / a;
    let west = concat_where(J = 0:2, concat_where(I = low:low + 1, edge, a), a);
    let both = concat_where(J = 1:3, concat_where(I = high:high + 1, edge, west), west);
    b[I = 1:69] = both[I - 1] - both[I + 1];)",
                         70, {{0, 69}, {7, 56}, {8, 57}, {9, 58}, {10, 55}, {34, 37}, {-5, 99}});
}

TEST(WideGrids, ACallThatExceedsTheCachesWritesExactlyItsDomain) {
  constexpr int64_t kColumns = 261;
  constexpr int64_t kLevels = 32;
  const int64_t rows = int64_t{140} * runtime::cpu::MostThreads();
  if (rows > 2000) GTEST_SKIP() << "so many threads would need too large a grid";
  const ir::Program program =
      ParseTest("stencil f(a: f64[I, J, K], b: f64[I, J, K]) { b[I = 8:259] = a[I - 1] + 2 * a; }");
  Grid a(kColumns, rows, kLevels, 1);
  Grid b(kColumns, rows, kLevels, 2);
  Grid expected(kColumns, rows, kLevels, 2);
  for (int64_t j = 0; j < rows; ++j) {
    for (int64_t k = 0; k < kLevels; ++k) {
      for (int64_t i = 8; i < 259; ++i)
        expected.at(i, j, k) = a.at(i - 1, j, k) + 2 * a.at(i, j, k);
    }
  }
  ASSERT_OK(RunProgram(program, {}, {a.array(), b.array()}));
  EXPECT_TRUE(b.memory() == expected.memory());
}

}  // namespace
}  // namespace stencild

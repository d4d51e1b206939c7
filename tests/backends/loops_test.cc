// Ranged scans, `while` loops, and reads at computed indices.

#include <cstdint>
#include <numeric>
#include <string>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/backends/every_backend.h"

namespace stencild {
namespace {

using ::testing::Each;
using ::testing::ElementsAre;

using Loops = EveryBackend;
INSTANTIATE_FOR_EVERY_BACKEND(Loops);

TEST_P(Loops, ARangedScanStartsWhereItSaysWhateverIsNeeded) {
  Doubles x = {1, 2, 3, 4, 5};
  ASSERT_OK(Run(R"(stencil f(x: f64[K]) {
                     let s = scan forward [K = 1:4] (s = 10.0) { yield s + x; };
                     x[K = 2:] = s; })",
                {View(x)}));
  EXPECT_THAT(x, ElementsAre(1, 2, 15, 19, 0));
}

TEST_P(Loops, ARangedScanGivesItsLastValueThroughASlice) {
  const std::string text = R"(stencil f(x: f64[K], n: i32, total: f64[]) {
                                let s = scan backward [K = n:4] (s = 0.0) { yield 2 * s + x; };
                                total = s[K = n]; })";
  Doubles x = {1, 2, 3, 4};
  double total = -1;
  ASSERT_OK(Run(text, {View(x), Scalar(1), DenseArray(&total, {})}));
  EXPECT_EQ(total, 24);
  ASSERT_OK(Run(text, {View(x), Scalar(4), DenseArray(&total, {})}));
  EXPECT_EQ(total, 0);
  EXPECT_THAT(Run(text, {View(x), Scalar(-1), DenseArray(&total, {})}),
              IsOutOfRange("'x' is read on K in [-1,"));
}

TEST_P(Loops, ARangedScanCanBeReadThroughAnOffsetField) {
  Doubles x = {1, 2, 3, 4};
  Ints by = {3, 0, -2, 9};
  ASSERT_OK(RunChecked(R"(stencil f(x: f64[K], by: i32[K]) {
                            let s = scan forward [K = 0:4] (s = 0.0) { yield s + x; };
                            x = s[K + by]; })",
                       {View(x), View(by)}));
  EXPECT_THAT(x, ElementsAre(10, 3, 1, 0));
}

TEST_P(Loops, ASliceTakesAnIndexFromAField) {
  const std::string text = "stencil f(t: f64[K], at: i32[Cell], y: f64[Cell]) { y = t[K = at]; }";
  Doubles table = {10, 20, 30};
  Ints at = {2, 0, 1, 2};
  Doubles y(4);
  ASSERT_OK(RunChecked(text, {View(table), View(at), View(y)}));
  EXPECT_THAT(y, ElementsAre(30, 10, 20, 30));
  at[1] = 3;
  EXPECT_OK(Run(text, {View(table), View(at), View(y)}));
  EXPECT_THAT(RunChecked(text, {View(table), View(at), View(y)}), IsOutOfRange("outside 't'"));
}

TEST_P(Loops, AWhileRunsAtEachPointUntilItsOwnConditionFails) {
  Ints n = {1, 2, 3, 6, 7, 27, 1, 9, 97};
  ASSERT_OK(Run(R"(stencil collatz(n: i32[Cell]) {
                     let x, steps = while (x = n, steps = i32(0)) {
                       yield where(x % 2 == 0, x / 2, 3 * x + 1), steps + 1 if x != 1;
                     };
                     n = steps; })",
                {View(n)}));
  EXPECT_THAT(n, ElementsAre(0, 1, 7, 8, 16, 111, 0, 19, 118));
}

TEST_P(Loops, AWhileUpdatesAllItsCarriesAtOnce) {
  Ints n = {0, 1, 2, 3};
  ASSERT_OK(Run(R"(stencil f(n: i32[Cell]) {
                     let a, b, i = while (a = i32(5), b = i32(7), i = n) {
                       yield b, a, i - 1 if i > 0;
                     };
                     n = a; })",
                {View(n)}));
  EXPECT_THAT(n, ElementsAre(5, 7, 5, 7));
}

// The inner loop would not end for a point whose outer loop has.
TEST_P(Loops, AnInnerWhileRunsOnlyWhereTheOuterOneDoes) {
  Ints n = {0, 3, 1, 4};
  ASSERT_OK(Run(R"(stencil f(n: i32[Cell]) {
                     let i, total = while (i = n, total = i32(0)) {
                       let j, more = while (j = i, more = total) {
                         yield j - 1, more + 2 if j != 1;
                       };
                       yield i - 1, more if i > 0;
                     };
                     n = total; })",
                {View(n)}));
  EXPECT_THAT(n, ElementsAre(0, 6, 0, 12));
}

TEST_P(Loops, ACheckedWhileMayStartFromAReductionWithoutNeighbours) {
  Ints table = {-1, -1, -1, 0, -1, -1};
  Doubles e = {3};
  Doubles v(2);
  ASSERT_OK(
      RunChecked(R"(stencil f(V2E: i32[Vertex, V2E] -> Edge skip -1, e: f64[Edge], v: f64[Vertex]) {
                            let x = while (x = sum_over(e[V2E], V2E)) { yield x + 2 if x < 4; };
                            v = x; })",
                 {View(table, {Span(0, 2), Span(0, 3)}), View(e), View(v)}));
  EXPECT_THAT(v, ElementsAre(4, 5));
}

TEST_P(Loops, AWhileInAScanSearchesFromWhereItLastStopped) {
  Doubles edges = {0, 1, 2, 3, 4, 9};
  Doubles x = {0.5, 2.5, 2.75, 7};
  ASSERT_OK(RunChecked(R"(stencil f(edges: f64[K], x: f64[K]) {
                            let found = scan forward [K = 0:4] (last = 0) {
                              let at = while (at = last) { yield at + 1 if edges[K = at + 1] < x; };
                              yield at;
                            };
                            x = f64(found); })",
                       {View(edges), View(x)}));
  EXPECT_THAT(x, ElementsAre(0, 2, 2, 4));
}

// On a CPU, the first half of the columns are near enough to each other to be read as whole rows.
TEST_P(Loops, EachColumnOfAScanReadsItsOwnLevel) {
  constexpr int kColumns = 67;
  constexpr int kLevels = 9;
  Doubles x(size_t{kColumns} * kLevels);
  std::iota(x.begin(), x.end(), 0);
  Ints level(kColumns);
  Doubles expected;
  for (int i = 0; i < kColumns; ++i) {
    level[i] = i < 32 ? (i + 1) % 3 : i * 5 % (kLevels - 1);
    expected.push_back(x[(level[i] * kColumns) + i] + x[((level[i] + 1) * kColumns) + i]);
  }
  Doubles y(kColumns);
  Array columns = View(x, {Span(0, kColumns), Span(0, kLevels)});
  columns.axes[0].stride = 1;
  columns.axes[1].stride = kColumns;
  ASSERT_OK(Run(R"(stencil f(x: f64[Cell, K], level: i32[Cell], y: f64[Cell]) {
                     let s = scan forward [K = 0:2] (s = 0.0) { yield s + x[K + level]; };
                     y = s[K = 1]; })",
                {columns, View(level), View(y)}));
  EXPECT_EQ(y, expected);
}

TEST_P(Loops, AScanLooksUpATableAtTwoIndicesThatItCarries) {
  Ints table = {1, 0, 0, 3};
  Ints x(3);
  ASSERT_OK(RunChecked(R"(stencil f(table: i32[I, J], x: i32[K]) {
                            let s = scan forward [K = 0:3] (s = i32(0)) {
                              yield s + table[I = s % 2, J = s % 2];
                            };
                            x = s; })",
                       {View(table, {Span(0, 2), Span(0, 2)}), View(x)}));
  EXPECT_THAT(x, ElementsAre(1, 4, 5));
}

// Outside its domain, and in a vector's last lanes, this loop would never end.
TEST_P(Loops, AWhileMakesNoTripWhereItIsNotNeeded) {
  Doubles x = {0, 1, 2, 4, 0, 0, 0};
  ASSERT_OK(Run(R"(stencil f(x: f64[K]) {
                     let y = while (y = x) { yield 2 * y if y < 8; };
                     x = concat_where(K = 1:4, y, -1); })",
                {View(x)}));
  EXPECT_THAT(x, ElementsAre(-1, 8, 8, 8, -1, -1, -1));
}

constexpr const char* kCountDown = R"(stencil f(n: i32[Cell]) {
                                        let i = while (i = n) { yield i - 1 if i != 0; };
                                        n = i; })";

TEST_P(Loops, AWhileMayMakeAMillionTrips) {
  Ints n = {1'000'000, 3};
  ASSERT_OK(Run(kCountDown, {View(n)}));
  EXPECT_THAT(n, Each(0));
}

// If each point made its million trips, this would take hours.
TEST_P(Loops, AWhileThatDoesNotEndFailsTheCall) {
  Ints n(100'000, 1'000'001);
  EXPECT_THAT(Run(kCountDown, {View(n)}), IsOutOfRange("has not ended after 1000000 trips"));
  n = {2, 1};
  EXPECT_OK(Run(kCountDown, {View(n)}));
}

// Each point makes n trips of the inner loop, during just one of the outer loop's two.
TEST_P(Loops, NestedLoopsShareTheTripsOfEachPoint) {
  const std::string text = R"(stencil f(n: i32[Cell]) {
                                let i, total = while (i = i32(0), total = i32(0)) {
                                  let j = while (j = total) {
                                    yield j + 1 if j < n and i == index(Cell) % 2;
                                  };
                                  yield i + 1, j if i < 2;
                                };
                                n = total; })";
  Ints n = {999'998, 5'000, 3};
  ASSERT_OK(Run(text, {View(n)}));
  EXPECT_THAT(n, ElementsAre(999'998, 5'000, 3));
  n = {999'999, 1, 1};
  EXPECT_THAT(Run(text, {View(n)}), IsOutOfRange("has not ended after 1000000 trips"));
}

TEST_P(Loops, CheckingModeStopsAWhileThatSearchesBeyondItsField) {
  Doubles x = {1, 1, 1};
  EXPECT_THAT(RunChecked(R"(stencil f(x: f64[K]) {
                              let n = while (n = 0) { yield n + 1 if x[K + n] < 2; };
                              x = f64(n); })",
                         {View(x)}),
              IsOutOfRange("a read outside 'x'"));
}

}  // namespace
}  // namespace stencild

// Tables, missing neighbours, slices and layouts.

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "tests/backends/every_backend.h"

namespace stencild {
namespace {

using ::testing::ElementsAre;

// Three vertices, whose edges are (0, 1, 2), none, and (1, missing, 2).
class Mesh : public EveryBackend {
 protected:
  static std::string WithBody(const std::string& body) {
    return "stencil f(e: f64[Edge], V2E: i32[Vertex, V2E] -> Edge skip -1, v: f64[Vertex]) {" +
           body + "}";
  }
  std::vector<Argument> Arguments() {
    return {View(edges), View(table, {Span(0, 3), Span(0, 3)}), View(out)};
  }

  Doubles edges = {10, 20, 30};
  Ints table = {0, 1, 2, -1, -1, -1, 1, -1, 2};
  Doubles out = {-1, -1, -1};
};
INSTANTIATE_FOR_EVERY_BACKEND(Mesh);

TEST_P(Mesh, MissingNeighboursMaskTheSumAndNotTheGather) {
  ASSERT_OK(RunChecked(WithBody("v = sum_over(e[V2E] + 1, V2E);"), Arguments()));
  EXPECT_THAT(out, ElementsAre(63, 0, 52));
}

TEST_P(Mesh, EachColumnSumsOnlyItsOwnNeighbours) {
  constexpr int kLevels = 19;
  // The bits of a vertex's number say which of the edges 0, 1 and 2 it has.
  Ints neighbours;
  Doubles expected;
  for (int vertex = 0; vertex < 8; ++vertex) {
    for (int edge = 0; edge < 3; ++edge)
      neighbours.push_back((vertex >> edge) % 2 == 1 ? edge : -1);
    for (int level = 0; level < kLevels; ++level) expected.push_back(vertex * (level + 1));
  }
  Doubles columns;
  for (int edge = 0; edge < 8; ++edge) {
    for (int level = 0; level < kLevels; ++level) columns.push_back((1 << edge) * (level + 1) - 1);
  }
  Doubles sums(expected.size());
  ASSERT_OK(Run(
      R"(stencil f(e: f64[Edge, K], V2E: i32[Vertex, V2E] -> Edge skip -1, v: f64[Vertex, K]) {
                     v = sum_over(e[V2E] + 1, V2E); })",
      {View(columns, {Span(0, 8), Span(0, kLevels)}), View(neighbours, {Span(0, 8), Span(0, 3)}),
       View(sums, {Span(0, 8), Span(0, kLevels)})}));
  EXPECT_EQ(sums, expected);
}

TEST_P(Mesh, AMaximumOverNoNeighboursIsTheLowestFiniteValue) {
  ASSERT_OK(Run(WithBody("v = max_over(-e[V2E], V2E);"), Arguments()));
  EXPECT_THAT(out, ElementsAre(-10, std::numeric_limits<double>::lowest(), -20));
}

TEST_P(Mesh, ADirectReadOfAMissingNeighbourIsZeroAndIsReportedWhenChecking) {
  ASSERT_OK(Run(WithBody("v = e[V2E(1)];"), Arguments()));
  EXPECT_THAT(out, ElementsAre(20, 0, 0));
  EXPECT_THAT(RunChecked(WithBody("v = e[V2E(1)];"), Arguments()),
              IsOutOfRange("missing in 'V2E'"));
}

TEST_P(Mesh, AMissingNeighbourThatIsNotUsedIsNotReported) {
  ASSERT_OK(RunChecked(WithBody("v = where(has(V2E(1)), e[V2E(1)], 7);"), Arguments()));
  EXPECT_THAT(out, ElementsAre(20, 7, 7));
}

TEST_P(Mesh, ATemporaryOnEdgesGetsItsRangeFromTheTable) {
  ASSERT_OK(Run(WithBody("v = sum_over(floor(exp(log(e + 0.5)))[V2E], V2E);"), Arguments()));
  EXPECT_THAT(out, ElementsAre(60, 0, 50));
}

TEST_P(Mesh, ASumOfASparseFieldAloneIsMaskedToo) {
  Doubles weights = {1, 2, 4, NAN, NAN, NAN, 8, NAN, 16};
  ASSERT_OK(
      Run(R"(stencil f(w: f64[Vertex, V2E], V2E: i32[Vertex, V2E] -> Edge skip -1, v: f64[Vertex]) {
                     v = sum_over(w, V2E); })",
          {View(weights, {Span(0, 3), Span(0, 3)}), Arguments()[1], View(out)}));
  EXPECT_THAT(out, ElementsAre(7, 0, 24));
}

TEST_P(Mesh, ASparseFieldCanBeAnOutput) {
  Doubles gathered(9);
  ASSERT_OK(
      Run(R"(stencil f(e: f64[Edge], V2E: i32[Vertex, V2E] -> Edge skip -1, w: f64[Vertex, V2E]) {
                     w = where(has(V2E), e[V2E], -1); })",
          {Arguments()[0], Arguments()[1], View(gathered, {Span(0, 3), Span(0, 3)})}));
  EXPECT_THAT(gathered, ElementsAre(10, 20, 30, -1, -1, -1, 20, -1, 30));
}

TEST_P(Mesh, TwoHopsThroughAMissingNeighbourMeetNoNan) {
  const std::string text = R"(
    stencil f(x: f64[Vertex], V2E: i32[Vertex, V2E] -> Edge skip -1, E2V: i32[Edge, E2V] -> Vertex,
              all: f64[Vertex], one: f64[Vertex]) {
      let ends = sum_over(x[E2V], E2V);
      all = sum_over(ends[V2E], V2E), one = ends[V2E(1)];
    })";
  // The first and the last edge lead to a NaN, and are nobody's neighbours.
  Doubles x = {NAN, 1, 2};
  Ints ends = {0, 0, 1, 2, 2, 2, 0, 0};
  table = {1, -1, 2, -1, -1, -1, -1, 1, -1};
  Doubles one(3);
  ASSERT_OK(Run(
      text, {View(x), Arguments()[1], View(ends, {Span(0, 4), Span(0, 2)}), View(out), View(one)}));
  EXPECT_THAT(out, ElementsAre(7, 0, 3));
  EXPECT_THAT(one, ElementsAre(0, 0, 3));
}

TEST_P(Mesh, ATableMayStartAtAnyRow) {
  ASSERT_OK(
      RunChecked(WithBody("v = sum_over(e[V2E], V2E);"),
                 {View(edges), View(table, {Span(5, 8), Span(0, 3)}), View(out, {Span(5, 8)})}));
  EXPECT_THAT(out, ElementsAre(60, 0, 50));
}

TEST_P(Mesh, AnEmptyTableAndAnEmptyFieldAreNeverTouched) {
  Doubles no_edges;
  Ints no_rows;
  ASSERT_OK(RunChecked(WithBody("v = concat_where(Vertex < 0, sum_over(e[V2E], V2E), 4);"),
                       {View(no_edges), View(no_rows, {Span(0, 0), Span(0, 3)}), View(out)}));
  EXPECT_THAT(out, ElementsAre(4, 4, 4));
}

TEST_P(Mesh, ATableThatPointsOutsideTheFieldIsRefused) {
  table[8] = 3;
  EXPECT_THAT(Run(WithBody("v = sum_over(e[V2E], V2E);"), Arguments()),
              IsOutOfRange("'e' is read on Edge"));
  EXPECT_THAT(out, ElementsAre(-1, -1, -1));
}

TEST_P(Mesh, PointsBetweenTheNeighboursAreNotDemanded) {
  // Edge 1 lies between two that are needed. Its own neighbours are far outside the field.
  Ints ends = {0, 1, 900, -900, 1, 2};
  table = {0, 2, -1, -1, -1, -1, 2, -1, -1};
  ASSERT_OK(
      RunChecked(R"(
    stencil f(x: f64[Vertex], V2E: i32[Vertex, V2E] -> Edge skip -1, E2V: i32[Edge, E2V] -> Vertex, v: f64[Vertex]) {
      v = sum_over(sum_over(floor(exp(log(x + 0.5)))[E2V], E2V)[V2E], V2E);
    })",
                 {View(edges), Arguments()[1], View(ends, {Span(0, 3), Span(0, 2)}), View(out)}));
  EXPECT_THAT(out, ElementsAre(80, 0, 50));
}

TEST_P(Mesh, TheNeighbourAxisMayStandAnywhere) {
  const std::array<Axis, 3> axes = {
      {{.name = "Vertex", .size = 5}, {.name = "V2E", .size = 3}, {.name = "K", .size = 4}}};
  for (const std::array<int, 3>& order : {std::array{1, 0, 2}, {0, 1, 2}, {0, 2, 1}}) {
    Doubles values(60);
    std::iota(values.begin(), values.end(), 1);
    const Array sparse = View(values, {axes[order[0]], axes[order[1]], axes[order[2]]});
    Doubles sums(20);
    ASSERT_OK(Run(R"(stencil f(s: f64[Vertex, V2E, K], v: f64[Vertex, K]) {
                       v = 1000 * s[V2E = 1] + sum_over(f64(index(V2E) + 1) * s, V2E); })",
                  {sparse, View(sums, {axes[0], axes[2]})}));
    for (int point = 0; point < 20; ++point) {
      const auto at = [&](int slot) {
        const std::array index = {point / 4, slot, point % 4};
        int64_t offset = 0;
        for (int i = 0; i < 3; ++i) offset += index[order[i]] * sparse.axes[i].stride;
        return values[offset];
      };
      EXPECT_EQ(sums[point], 1000 * at(1) + at(0) + 2 * at(1) + 3 * at(2));
    }
  }
}

TEST_P(Mesh, DimensionsBindByNameInEveryOrder) {
  const std::array<Axis, 3> axes = {
      {{.name = "I", .size = 2}, {.name = "J", .size = 3}, {.name = "K", .size = 5}}};
  std::array declared = {0, 1, 2};
  do {
    const std::string text = absl::StrCat(
        "stencil f(x: f64[", axes[declared[0]].name, ", ", axes[declared[1]].name, ", ",
        axes[declared[2]].name,
        "], y: f64[I, J, K]) { y = x + f64(index(I) + 10 * index(J) + 100 * index(K)); }");
    std::array stored = {0, 1, 2};
    do {
      // Every other element belongs to the view in half of the cases.
      const int spacing = (declared[0] + stored[0]) % 2 + 1;
      Doubles memory(60, NAN);
      Array x = View(memory, {axes[stored[0]], axes[stored[1]], axes[stored[2]]});
      for (Axis& axis : x.axes) axis.stride *= spacing;
      Doubles expected;
      for (int point = 0; point < 30; ++point) {
        const std::array index = {point / 15, point / 5 % 3, point % 5};
        int64_t offset = 0;
        for (int i = 0; i < 3; ++i) offset += index[stored[i]] * x.axes[i].stride;
        memory[offset] = 1000 * point;
        expected.push_back(1000 * point + index[0] + 10 * index[1] + 100 * index[2]);
      }
      Doubles y(30);
      ASSERT_OK(Run(text, {x, View(y, {axes[0], axes[1], axes[2]})}));
      ASSERT_EQ(y, expected) << text << " stored as " << absl::StrJoin(stored, "");
    } while (std::ranges::next_permutation(stored).found);
  } while (std::ranges::next_permutation(declared).found);
}

}  // namespace
}  // namespace stencild

// Loads that an offset field moves, near and far, from memory with inaccessible pages around it.

#include <limits>
#include <span>
#include <vector>

#include "absl/strings/substitute.h"
#include "runtime/arguments.h"
#include "tests/backends/random/argument_generator.h"
#include "tests/backends/random/dice.h"
#include "tests/in_process.h"
#include "tests/status_matchers.h"

namespace stencild {
namespace {

constexpr int kCells = 40;

struct Shape {
  int levels;
  // The most that a level is usually moved.
  int reach;
  // Of `x`. That of the other fields is 0.
  int first_level;
  bool flush_with_end;
  // Whether the cells of `x` lie in memory from the last to the first.
  bool reversed;
};

template <typename In, typename Distance, typename Out>
void ExpectMovedLevels(const ir::Program& program, runtime::Executable& executable, Shape shape) {
  const int points = kCells * shape.levels;
  const random::GuardedMemory memory(points * sizeof(In), shape.flush_with_end);
  const std::span x(reinterpret_cast<In*>(memory.data()), points);
  for (int i = 0; i < points; ++i) x[i] = static_cast<In>(i);

  // Some distances lead out of the column, and the program drops what they find.
  using Limits = std::numeric_limits<Distance>;
  random::Dice dice(shape.reach);
  std::vector<Distance> n(points);
  std::vector<Out> keep(points);
  std::vector<Out> expected(points);
  for (int i = 0; i < points; ++i) {
    const int cell = i / shape.levels;
    const int k = i % shape.levels;
    const int to = k + dice.Between(-shape.reach, shape.reach);
    n[i] = shape.first_level + to - k - 1;
    if (dice.Percent(2)) {
      n[i] = dice.Pick<Distance>({Limits::min(), Limits::max(), 0, -1});
    } else if (to >= 0 && to < shape.levels) {
      keep[i] = 1;
      const int stored = shape.reversed ? kCells - 1 - cell : cell;
      expected[i] = static_cast<Out>(x[stored * shape.levels + to]);
    }
  }

  std::vector<Out> y(points);
  const Axis cells = Span(0, kCells);
  const Axis levels = Span(0, shape.levels);
  Array source =
      DenseArray(x.data(), {cells, Span(shape.first_level, shape.first_level + shape.levels)});
  if (shape.reversed) {
    source.data = &x[points - shape.levels];
    source.axes[0].stride *= -1;
  }
  const std::vector<Argument> arguments = {source, View(n, {cells, levels}),
                                           View(keep, {cells, levels}), View(y, {cells, levels})};
  ASSERT_OK(executable.Run(Unwrap(runtime::Bind(program.signature, {3}, arguments))));
  EXPECT_EQ(y, expected) << shape.levels << " levels from " << shape.first_level << ", reach "
                         << shape.reach;
}

template <typename In, typename Distance, typename Out>
void ExpectMovedLevelsInEveryShape() {
  const auto name = [](auto value) { return Name(Scalar(value).type()); };
  const ir::Program program = ParseTest(absl::Substitute(
      R"(
    stencil f(x: $0[Cell, K], n: $1[Cell, K], keep: $2[Cell, K], y: $2[Cell, K]) {
      y = where(keep > 0, $2(x[K + (n + 1)]), 0);
    })",
      name(In()), name(Distance()), name(Out())));
  const auto executable = Unwrap(Load(program, {}));
  for (const int levels : {1, 3, 16, 37}) {
    for (const int reach : {0, 1, 4, 5, 8, 9, 36}) {
      for (const int first_level : {0, -2, 100, -100}) {
        for (const int placing : {0, 1, 2, 3}) {
          ExpectMovedLevels<In, Distance, Out>(
              program, *executable, {levels, reach, first_level, placing % 2 == 1, placing > 1});
        }
      }
    }
  }
}

TEST(OffsetFields, MoveWideElements) {
  ExpectMovedLevelsInEveryShape<double, int32_t, double>();
  ExpectMovedLevelsInEveryShape<int64_t, int64_t, int64_t>();
  ExpectMovedLevelsInEveryShape<int64_t, int32_t, float>();
}

TEST(OffsetFields, MoveNarrowElements) {
  ExpectMovedLevelsInEveryShape<float, int32_t, float>();
  ExpectMovedLevelsInEveryShape<float, int64_t, float>();
  ExpectMovedLevelsInEveryShape<float, int32_t, double>();
  ExpectMovedLevelsInEveryShape<int16_t, int32_t, double>();
}

}  // namespace
}  // namespace stencild

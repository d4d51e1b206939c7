#include "runtime/executable.h"

#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <thread>

#include "compiler/compile.h"
#include "ir/diagnostic.h"
#include "runtime/arguments.h"
#include "runtime/formulas.h"
#include "runtime/launch.h"
#include "tests/in_process.h"
#include "tests/status_matchers.h"

namespace stencild::runtime {
namespace {

using ::testing::Each;
using ::testing::ElementsAre;
using Doubles = std::vector<double>;

constexpr auto kInvalid = absl::StatusCode::kInvalidArgument;

TEST(Bind, NamesTheArgumentThatDoesNotFit) {
  const ir::Program program = ParseTest(
      "stencil f(n: i32, V2E: i32[Vertex, V2E] -> Edge, y: f64[Vertex, K]) { y = f64(n); }");
  std::vector<int32_t> table(6);
  Doubles y(6);
  const Array rows = View(table, {Span(0, 2), Span(0, 3)});
  const Array out = View(y, {Span(0, 2), Span(0, 3)});
  const auto bind = [&](absl::Span<const Argument> arguments) {
    return Bind(program.signature, {2}, arguments);
  };
  const auto with_output = [&](auto change) {
    Array changed = out;
    change(changed);
    return bind({1, rows, changed});
  };
  EXPECT_OK(bind({1, rows, out}));
  EXPECT_THAT(bind({1, rows}), IsError(kInvalid, "the argument 'y' is missing"));
  EXPECT_THAT(bind({1.0, rows, out}), IsError(kInvalid, "'n' must be i32, not f64"));
  EXPECT_THAT(bind({1, rows, rows}), IsError(kInvalid, "'y' must be f64, not i32"));
  EXPECT_THAT(bind({1, rows, 1.0}), IsError(kInvalid, "'y' must be an array"));
  EXPECT_THAT(bind({1, rows, View(y)}), IsError(kInvalid, "[Vertex, K], but the array has 1"));
  EXPECT_THAT(bind({1, View(table, {Span(0, 3), Span(0, 2)}), out}),
              IsError(kInvalid, "the slots [0, 3)"));
  EXPECT_THAT(with_output([](Array& a) { a.axes[0].name = "K"; }),
              IsError(kInvalid, "no axis called Vertex"));
  EXPECT_THAT(with_output([](Array& a) { a.writable = false; }), IsError(kInvalid, "read-only"));
  EXPECT_THAT(with_output([](Array& a) { a.axes[1].stride = 0; }),
              IsError(kInvalid, "share memory"));
  EXPECT_THAT(with_output([](Array& a) { a.axes[0].stride = int64_t{1} << 62; }),
              IsError(kInvalid, "out of range"));
  EXPECT_THAT(with_output([](Array& a) { a.data = static_cast<char*>(a.data) + 1; }),
              IsError(kInvalid, "aligned"));
}

Launch Plan(const std::string& text, absl::Span<const Argument> arguments,
            Contiguous contiguous = Contiguous::kVertical, int threads = 1) {
  const ir::Program program = ParseTest(text);
  const v1::Plan plan =
      Unwrap(compiler::Compile(program, {DefaultLayout(program.signature, contiguous)})).plan;
  TableRanges tables;
  return Unwrap(PrepareLaunch(plan, program.signature, arguments,
                              EvaluateRegions(plan, program.signature, arguments, arguments,
                                              EvaluateFormulas(plan, arguments), tables),
                              threads));
}

TEST(Launch, StagesAResultOnlyWhereItMust) {
  Doubles x(80);
  Doubles y(80);
  const auto copies = [&](const std::string& body, Doubles& second) {
    const absl::InlinedVector<Axis, 4> axes = {Span(0, 10), Span(0, 8)};
    return Plan("stencil f(x: f64[Cell, K], y: f64[Cell, K]) {" + body + "}",
                {View(x, axes), View(second, axes)})
        .column_groups.back()
        .statements[0]
        .copies.size();
  };
  EXPECT_EQ(copies("x = 2 * x + y;", y), 0);
  EXPECT_EQ(copies("y = 2 * x;", x), 0);
  EXPECT_EQ(copies("x[K = 0:1] = x[K + 1];", y), 0);
  EXPECT_EQ(copies("y[K = 1:] = x[K - 1];", y), 0);
  EXPECT_EQ(copies("let s = scan forward K (c = 0.0) { yield c + x[K - 1]; }; x[K = 1:] = s;", y),
            0);
  EXPECT_EQ(copies("x[K = 0:2] = x[K + 1];", y), 1);
  EXPECT_EQ(copies("y[K = 1:] = x[K - 1];", x), 1);
}

TEST(Launch, ReusesTheMemoryOfDeadTemporaries) {
  std::string body = "let s = x;";
  for (int i = 0; i < 10; ++i) body += "let s = scan forward K (c = 0.0) { yield c + s; };";
  Doubles x(800);
  EXPECT_EQ(Plan("stencil f(x: f64[K]) {" + body + "x = s; }", {View(x)}).workspace_bytes,
            2 * 800 * 8);
}

// Plans `body` on `cells` columns of 80 levels. `y` starts `apart` columns after `x` in memory.
Launch PlanColumns(const std::string& body, int64_t cells, int64_t apart) {
  Doubles memory(80 * (cells + apart));
  const Array x = View(memory, {Span(0, cells), Span(0, 80)});
  Array y = x;
  y.data = memory.data() + 80 * apart;
  return Plan("stencil f(x: f64[Cell, K], y: f64[Cell, K]) {" + body + "}", {x, y});
}

constexpr const char* kTwoScans = R"(
  let down = scan forward K (c = 0.0) { yield c + x; };
  let up = scan backward K (c = 0.0) { yield c + down; };
  y = up;)";

TEST(Launch, CutsSmallerTilesForMoreThreads) {
  const auto columns_of_a_tile = [](int threads) {
    Doubles x(80 * 4096), y(80 * 4096);
    return Plan("stencil f(x: f64[Cell, K], y: f64[Cell, K]) { y = 2 * x; }",
                {View(x, {Span(0, 4096), Span(0, 80)}), View(y, {Span(0, 4096), Span(0, 80)})},
                Contiguous::kVertical, threads)
        .column_groups[0]
        .cuts[0]
        .size;
  };
  EXPECT_EQ(columns_of_a_tile(2), 4096 / (2 * 16));
  EXPECT_EQ(columns_of_a_tile(4), 4096 / (4 * 16));
  EXPECT_EQ(columns_of_a_tile(256), 32);
}

TEST(Launch, NeedsNoMoreMemoryForMoreColumnsOfAScan) {
  const Launch small = PlanColumns(kTwoScans, 100, 100);
  const Launch large = PlanColumns(kTwoScans, 10'000, 10'000);
  EXPECT_EQ(large.workspace_bytes, 0);
  EXPECT_GT(large.tile_bytes, 0);
  EXPECT_EQ(large.tile_bytes, small.tile_bytes);
}

TEST(Launch, LeavesNoTileOfOneColumnAtTheEndOfEachRowOfAGrid) {
  const auto widths = [](int64_t columns) {
    Doubles x(columns * 4 * 80);
    Doubles y = x;
    const absl::InlinedVector<Axis, 4> axes = {{.size = columns, .stride = 1},
                                               {.size = 4, .stride = 80 * columns},
                                               {.size = 80, .stride = columns}};
    const Launch launch =
        Plan(R"(stencil f(x: f64[I, J, K], y: f64[I, J, K]) {
                                    let s = scan forward K (c = 0.0) { yield c + x; };
                                    let t = scan backward K (c = 0.0) { yield c + s; };
                                    y = t; })",
             {Array{.data = x.data(), .axes = axes}, Array{.data = y.data(), .axes = axes}},
             Contiguous::kHorizontal);
    return launch.column_groups[0].cuts.back().size;
  };
  EXPECT_EQ(widths(129), 129);
  EXPECT_EQ(widths(256), 128);
  EXPECT_EQ(widths(257), 144);
}

TEST(Launch, DoesWithoutTilesIfOneCouldOverwriteAnother) {
  EXPECT_FALSE(PlanColumns(kTwoScans, 100, 0).column_groups[0].cuts.empty());
  EXPECT_TRUE(PlanColumns(kTwoScans, 100, 1).column_groups[0].cuts.empty());
}

TEST(Launch, StagesAVerticalShiftInPlaceOneTileAtATime) {
  const Launch launch = PlanColumns("x[K = 1:] = x[K - 1];", 10'000, 0);
  EXPECT_EQ(launch.column_groups[0].statements[0].copies.size(), 1);
  EXPECT_EQ(launch.workspace_bytes, 0);
}

TEST(Launch, VisitsNoTilesBetweenRangesThatLieFarApart) {
  Doubles x(100);
  Doubles y(100);
  constexpr int64_t kFar = int64_t{1} << 50;
  const Launch launch = Plan("stencil f(x: f64[Cell], y: f64[Cell]) { x = 1; y = 2; }",
                             {View(x), View(y, {Span(kFar, kFar + 100)})});
  ASSERT_EQ(launch.column_groups.size(), 1);
  EXPECT_TRUE(launch.column_groups[0].cuts.empty());
}

int64_t PointsVisited(const Launch& launch) {
  int64_t total = 0;
  for (const Launch::ColumnGroup& group : launch.column_groups) {
    for (const Launch::Kernel& kernel : group.statements[0].kernels) {
      int64_t points = 1;
      for (const Interval range : kernel.ranges) points *= range.size();
      total += points;
    }
  }
  return total;
}

TEST(Launch, ComputesATemporaryOnlyOnTheStripsThatNeedIt) {
  const std::string body = "let t = exp(x); y[Cell = 0:1] = t, y[K = 0:1] = t;";
  EXPECT_EQ(PointsVisited(PlanColumns(body, 1000, 1000)), 2 * (80 + 1000));
}

TEST(Launch, SpansNoTemporaryBetweenOutputsThatLieFarApart) {
  Doubles x(90);
  constexpr int64_t kFar = int64_t{1} << 50;
  const Array near = View(x, {Span(0, 10), Span(0, 9)});
  const Array far = View(x, {Span(kFar, kFar + 10), Span(0, 9)});
  const Launch launch = Plan(R"(stencil f(x: f64[Cell, K], y: f64[Cell, K]) {
                                  let t = exp(x); let u = log(y);
                                  x[K = 1:] = t[K - 1] + t, y[K = 1:] = u[K - 1] + u; })",
                             {near, far});
  EXPECT_EQ(PointsVisited(launch), 2 * (90 + 80));
}

TEST(Executable, BlamesTheShiftThatLeavesTheBuffer) {
  const ir::Program program =
      ParseTest("stencil f(x: f64[K], y: f64[K]) {\ny = x +\n   x[K - 1]; }");
  Doubles x(5);
  for (const bool check_reads : {false, true}) {
    const absl::Status status =
        RunProgram(program, {.check_reads = check_reads}, {View(x), View(x)});
    EXPECT_THAT(ir::Diagnose(program, status),
                IsError(absl::StatusCode::kOutOfRange,
                        ":7:4: 'x' is read on K in [-1, 4) but holds [0, 5)"));
  }
}

TEST(Executable, BlamesTheStatementThatWritesOutside) {
  const ir::Program program =
      ParseTest("stencil f(x: f64[K]) { x = 0;\nlet one = f64(1);\n  x[K = 0:9] = one; }");
  Doubles x(5);
  EXPECT_THAT(ir::Diagnose(program, RunProgram(program, {}, {View(x)})),
              IsError(absl::StatusCode::kOutOfRange, ":7:3: 'x' is written"));
}

// The temporary on edges covers only what the table pointed at when it was last looked at.
class EditedTable : public testing::Test {
 protected:
  double Run(uint64_t contents_id) {
    Array rows = View(table, {Span(0, 1), Span(0, 3)});
    rows.contents_id = contents_id;
    EXPECT_OK(executable->Run({View(edges), rows, View(sum)}));
    return sum[0];
  }
  void Compile(const Setting& setting) {
    executable = Unwrap(Load(ParseTest(R"(
      stencil f(e: f64[Edge], V2E: i32[Vertex, V2E] -> Edge, v: f64[Vertex]) {
        v = sum_over(floor(exp(log(e + 0.5)))[V2E], V2E);
      })"),
                             setting));
    ASSERT_EQ(Run(1), 6);
    table.assign({3, 4, 5});
  }

  Doubles edges = {1, 2, 3, 4, 5, 6};
  std::vector<int32_t> table = {0, 1, 2};
  Doubles sum = {0};
  std::unique_ptr<Executable> executable;
};

TEST_F(EditedTable, IsLookedAtAgainUnderANewIdOrWithoutOne) {
  Compile({});
  EXPECT_EQ(Run(2), 15);
  EXPECT_EQ(Run(0), 15);
  table.assign({0, 0, 0});
  EXPECT_EQ(Run(0), 3);
}

TEST_F(EditedTable, IsLookedAtAgainInCheckingMode) {
  Compile({.check_reads = true});
  EXPECT_EQ(Run(1), 15);
}

TEST_F(EditedTable, LeadsNowhereElseUnderItsOldId) {
  Compile({});
  table.assign({1'000'000'000, -1'000'000'000, 0});
  EXPECT_THAT(Run(1), testing::AllOf(testing::Ge(3), testing::Le(9)));
}

std::unique_ptr<Executable> Increment(int by = 1) {
  return Unwrap(Load(
      ParseTest("stencil f(x: f64[K], n: i32) { x[K = 0:n] = x + " + std::to_string(by) + "; }"),
      {}));
}

TEST(Executable, FollowsChangesOfBoundsAndBuffersBetweenCalls) {
  const auto increment = Increment();
  Doubles x(3);
  Doubles y(3);
  for (const int32_t n : {1, 3, 1}) ASSERT_OK(increment->Run({View(x), n}));
  ASSERT_OK(increment->Run({View(y), 1}));
  EXPECT_THAT(x, ElementsAre(3, 1, 1));
  EXPECT_THAT(y, ElementsAre(1, 0, 0));
}

TEST(Executable, IsNotConfusedWithOneThatWasUnloadedAndLeaksNoDescriptor) {
  const auto descriptors = [] {
    return std::ranges::distance(std::filesystem::directory_iterator("/proc/self/fd"));
  };
  const auto before = descriptors();
  Doubles x(1);
  for (const int by : {1, 10, 100}) ASSERT_OK(Increment(by)->Run({View(x), 1}));
  EXPECT_EQ(x[0], 111);
  EXPECT_EQ(descriptors(), before);
}

TEST(Executable, RunsOnManyThreadsAtOnce) {
  const auto increment = Increment();
  std::vector<Doubles> fields(4, Doubles(100));
  {
    std::vector<std::jthread> threads;
    for (Doubles& x : fields) {
      threads.emplace_back([&] {
        for (int32_t n = 1; n <= 100; ++n) EXPECT_OK(increment->Run({View(x), n}));
      });
    }
  }
  for (const Doubles& x : fields) EXPECT_EQ(x[10], 90);
}

TEST(Executable, RunsInTheChildOfAProcessThatUsedThreads) {
  const auto increment = Increment();
  Doubles x(1'000'000);
  ASSERT_OK(increment->Run({View(x), 1'000'000}));
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    _exit(increment->Run({View(x), 1'000'000}).ok() && x.back() == 2 ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
  EXPECT_THAT(x, Each(1));
}

TEST(Artifact, OfALaterFormatOrOfNoneIsRefused) {
  v1::Artifact artifact;
  artifact.set_format_version(2);
  EXPECT_THAT(ParseArtifact(artifact.SerializeAsString()),
              IsError(absl::StatusCode::kFailedPrecondition, "format 2"));
  EXPECT_THAT(ParseArtifact("\x93NUMPY"),
              IsError(absl::StatusCode::kDataLoss, "not a stencild artifact"));
}

}  // namespace
}  // namespace stencild::runtime

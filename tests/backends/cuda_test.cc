// What the CUDA backend promises beyond the cases of every backend.

#include <cmath>
#include <limits>
#include <numeric>

#include "absl/strings/str_cat.h"
#include "runtime/cuda/device.h"
#include "runtime/cuda/mirror.h"
#include "tests/backends/every_backend.h"
#include "tests/stand_in/select.h"

namespace stencild {
namespace {

using ::testing::Each;
using ::testing::ElementsAre;

absl::Status RunCuda(const std::string& text, absl::Span<const Argument> arguments,
                     Setting setting = {}) {
  setting.backend = "cuda";
  return RunProgram(ParseTest(text), setting, arguments);
}

// Adds one to each point of a box of that rank, so a point that is missed or done twice shows.
absl::StatusOr<Ints> CountVisits(int rank, const Setting& setting) {
  absl::InlinedVector<Axis, 4> axes = {Span(-3, 16), Span(2, 9), Span(0, 23)};
  axes.resize(rank);
  int64_t size = 1;
  for (const Axis& axis : axes) size *= axis.size;
  Ints visits(size);
  absl::Status status = RunCuda(
      absl::StrCat("stencil f(x: i32[", std::string("I, J, K", 3 * rank - 2), "]) { x = x + 1; }"),
      {View(visits, axes)}, setting);
  if (!status.ok()) return status;
  return visits;
}

TEST(Cuda, TakesAWidthThatDividesTheFastestExtentAlone) {
  for (int rank = 1; rank <= 3; ++rank) {
    std::vector<int> group = {8, 3, 5};
    group.resize(rank);
    EXPECT_THAT(Unwrap(CountVisits(rank, {.work_group = group, .simd_width = 4})), Each(1));
    group = {3, 8, 8};
    group.resize(rank);
    EXPECT_THAT(
        CountVisits(rank, {.work_group = group, .simd_width = 4}),
        IsError(absl::StatusCode::kInvalidArgument,
                "the SIMD width 4 does not divide 3, the first and fastest-varying extent"));
  }
}

TEST(Cuda, VisitsEachPointOnceWhateverTheRankOfTheWorkGroup) {
  EXPECT_THAT(Unwrap(CountVisits(1, {.work_group = {4, 3, 5}})), Each(1));
  EXPECT_THAT(Unwrap(CountVisits(3, {.work_group = {4}})), Each(1));
  EXPECT_THAT(Unwrap(CountVisits(3, {.work_group = {2, 8, 64}})), Each(1));
  EXPECT_THAT(Unwrap(CountVisits(2, {.simd_width = 3})), Each(1));
}

TEST(Cuda, FillsAFieldThatIsLongerThanAGridAlongEitherAxis) {
  constexpr int kLong = 131'071;
  for (const auto& [cells, levels] : {std::pair(kLong, 8), std::pair(8, kLong)}) {
    for (const std::vector<int>& group : {std::vector<int>{}, {8, 1}}) {
      Ints x(size_t{kLong} * 8);
      ASSERT_OK(RunCuda("stencil f(x: i32[Cell, K]) { x = 7; }",
                        {View(x, {Span(0, cells), Span(0, levels)})}, {.work_group = group}));
      EXPECT_EQ(std::ranges::count(x, 7), x.size());
    }
  }
}

// Sets the last 21 elements of a field on the device, and returns the very last.
int LastOfALongField(int64_t size) {
  stand_in::UseStandIns();
  const runtime::cuda::Device& device = *Unwrap(runtime::cuda::Device::Get(0));
  const runtime::cuda::Memory memory = Unwrap(device.Allocate(size));
  EXPECT_OK(device.Zero(memory.get() + size - 21, 21));
  const std::vector<Argument> arguments = {
      DenseArray(reinterpret_cast<uint8_t*>(memory.get()), {Span(0, size)})};
  const ir::Program program =
      ParseTest("stencil f(x: u8[K]) { x[K = stop(x, K) - 21:] = x + u8(index(K, i64) % 100); }");
  EXPECT_EQ(Unwrap(Load(program, {.backend = "cuda"}))->Accepts(arguments), size <= 1LL << 32);
  EXPECT_OK(Unwrap(Load(program, {.backend = "cuda"}, arguments))->Run(arguments));
  uint8_t last = 0;
  EXPECT_OK(device.Download(&last, memory.get() + size - 1, 1));
  return last;
}

TEST(Cuda, ReachesPastTwoToTheThirtyOneElements) {
  EXPECT_EQ(LastOfALongField((int64_t{1} << 31) + 8), 55);
  EXPECT_EQ(LastOfALongField(int64_t{1} << 32), 95);
}

TEST(Cuda, TakesWideOffsetsPastTwoToTheThirtyTwoElements) {
  EXPECT_EQ(LastOfALongField((int64_t{1} << 32) + 8), 3);
}

TEST(Cuda, TheCheckingModeSeesATableThatWasEditedInPlace) {
  const auto executable = Unwrap(Load(ParseTest(R"(
    stencil f(e: f64[Edge], V2E: i32[Vertex, V2E] -> Edge, v: f64[Vertex]) {
      v = sum_over(floor(exp(log(e + 0.5)))[V2E], V2E);
    })"),
                                      {.backend = "cuda", .check_reads = true}));
  const runtime::cuda::Device& device = *Unwrap(runtime::cuda::Device::Get(0));
  Doubles edges = {1, 2, 3, 4, 5, 6};
  Ints table = {0, 1, 2};
  Doubles sum = {0};
  const auto run_edit_and_run = [&](absl::Span<const Argument> copies) {
    std::vector<Argument> arguments(copies.begin(), copies.end());
    auto& rows = std::get<Array>(arguments[1]);
    rows.contents_id = 1;
    EXPECT_OK(executable->Run(arguments));
    EXPECT_OK(device.Upload(rows.data, Ints{3, 4, 5}.data(), 3 * sizeof(int32_t)));
    return executable->Run(arguments);
  };
  ASSERT_OK(runtime::cuda::WithDeviceCopies(
      device, {View(edges), View(table, {Span(0, 1), Span(0, 3)}), View(sum)}, run_edit_and_run));
  EXPECT_THAT(sum, ElementsAre(15));
}

TEST(Cuda, NarrowOffsetsServeIndicesOfAnySize) {
  constexpr int64_t kFar = -(int64_t{1} << 40) - 2;
  Doubles x = {1, 2, 3, 4};
  Doubles y(3);
  ASSERT_OK(RunCuda("stencil f(x: f64[K], y: f64[K]) { y = x[K + 1] * 10 + x; }",
                    {View(x, {Span(kFar, kFar + 4)}), View(y, {Span(kFar, kFar + 3)})}));
  EXPECT_THAT(y, ElementsAre(21, 32, 43));
}

TEST(Cuda, ReducesMoreTilesThanThereAreWorkGroups) {
  // A tile has 256 points here, and there are up to 1,024 groups.
  Ints x(256 * 1024 * 2 + 1);
  std::iota(x.begin(), x.end(), 1);
  int64_t sum = 0;
  int32_t most = 0;
  ASSERT_OK(RunCuda(R"(stencil f(x: i32[Cell], sum: i64[], most: i32[]) {
                         sum = sum_over[x](i64(x)), most = max_over[x](x); })",
                    {View(x), DenseArray(&sum, {}), DenseArray(&most, {})}));
  EXPECT_EQ(sum, x.size() * (x.size() + 1) / 2);
  EXPECT_EQ(most, x.size());
}

TEST(Cuda, ASumHasTheSameBitsInEveryRunAndWithAnyLaunchOptions) {
  Doubles x(size_t{301} * 35);
  for (int i = 0; i < x.size(); ++i) x[i] = std::exp(20 * std::sin(i));
  const auto sum = [&](const Setting& setting) {
    double total = 0;
    EXPECT_OK(RunCuda("stencil f(x: f64[Cell, K], total: f64[]) { total = sum_over[x](x); }",
                      {View(x, {Span(0, 301), Span(0, 35)}), DenseArray(&total, {})}, setting));
    return total;
  };
  const double first = sum({});
  EXPECT_NEAR(first, std::accumulate(x.begin(), x.end(), 0.0L), first * 1e-15);
  EXPECT_EQ(sum({}), first);
  EXPECT_EQ(sum({.work_group = {6, 5}, .simd_width = 2}), first);
}

TEST(Cuda, AMinimumPassesOverNansAsTheReferenceDoes) {
  Doubles x(1000, NAN);
  x[777] = 3;
  double least = 0;
  ASSERT_OK(RunCuda("stencil f(x: f64[Cell], least: f64[]) { least = min_over[x](x); }",
                    {View(x), DenseArray(&least, {})}));
  EXPECT_EQ(least, 3);
}

TEST(Cuda, TakesMoreScalarsAndOutputsThanFitInParametersOrRegisters) {
  constexpr int kCount = 600;
  std::string parameters = "total: f64[]";
  std::string sum = "0";
  std::string outputs;
  double total = 0;
  std::vector<Doubles> fields(kCount, Doubles(3));
  std::vector<Argument> arguments = {DenseArray(&total, {})};
  for (int i = 0; i < kCount; ++i) {
    absl::StrAppend(&parameters, ", a", i, ": f64, x", i, ": f64[K]");
    absl::StrAppend(&outputs, i == 0 ? "" : ", ", "x", i, "[K = 0:3] = x", i, " + a", i);
    absl::StrAppend(&sum, " + a", i, " * x", i);
    arguments.insert(arguments.end(), {static_cast<double>(i), View(fields[i])});
  }
  ASSERT_OK(RunCuda(absl::StrCat("stencil f(", parameters, ") {", outputs,
                                 "; total = sum_over[x0](", sum, "); }"),
                    arguments));
  for (int i = 0; i < kCount; ++i) ASSERT_THAT(fields[i], Each(i));
  EXPECT_EQ(total, 3 * (599 * 600 * 1199 / 6));
}

}  // namespace
}  // namespace stencild

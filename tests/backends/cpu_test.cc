// What the CPU backend promises beyond the results of the reference.

#include <omp.h>
#include <sched.h>
#include <sys/mman.h>
#include <bit>
#include <cmath>

#include <cmath>

#include "absl/strings/str_cat.h"
#include "runtime/cpu/host.h"
#include "tests/backends/every_backend.h"

namespace stencild {
namespace {

Doubles Waves(int size) {
  Doubles values;
  for (int i = 0; i < size; ++i) values.push_back(1.5 + std::sin(i * 0.37));
  return values;
}

TEST(Cpu, GivesSinglePrecisionTheSameRoutinesInAKernelOfDoubles) {
  const Doubles waves = Waves(1000);
  std::vector<float> x(waves.begin(), waves.end());
  std::vector<float> alone(x.size());
  Doubles mixed(x.size());
  ASSERT_OK(RunProgram(ParseTest("stencil f(x: f32[K], y: f32[K]) { y = exp(x) ** log(x); }"), {},
                       {View(x), View(alone)}));
  ASSERT_OK(RunProgram(ParseTest("stencil f(x: f32[K], y: f64[K]) { y = f64(exp(x) ** log(x)); }"),
                       {}, {View(x), View(mixed)}));
  EXPECT_TRUE(mixed == Doubles(alone.begin(), alone.end()));
}

TEST(Cpu, GivesEqualBitsForAnyThreadsAndAnySplitOfTheDomain) {
  const auto executable = Unwrap(Load(ParseTest(R"(
    stencil f(x: f64[Cell, K], y: f64[Cell, K], total: f64[], from: i32, to: i32) {
      y[K = from:to] = exp(x) * x + x ** x, total = sum_over[x](log(x) * x);
    })"),
                                      {}));
  const absl::InlinedVector<Axis, 4> axes = {Span(0, 3001), Span(0, 35)};
  Doubles x = Waves(3001 * 35);
  const auto run = [&](int threads, const Ints& cuts) {
    omp_set_num_threads(threads);
    Doubles y(x.size() + 1);
    for (int i = 1; i < cuts.size(); ++i) {
      EXPECT_OK(executable->Run(
          {View(x, axes), View(y, axes), DenseArray(&y.back(), {}), cuts[i - 1], cuts[i]}));
    }
    return y;
  };
  const Doubles expected = run(1, {0, 35});
  EXPECT_TRUE(run(2, {0, 1, 35}) == expected);
  EXPECT_TRUE(run(5, {0, 6, 13, 34, 35}) == expected);
}

TEST(Cpu, CompilesManyKernelsToEqualBytesOnOneCoreAndOnAll) {
  // Each polynomial is code enough for a module of its own.
  std::string text = "stencil f(x: f64[K], y: f64[K]) {";
  for (int statement = 0; statement < 6; ++statement) {
    std::string sum = "x";
    for (int term = 1; term < 40 + statement; ++term)
      sum = absl::StrCat("(", sum, ") * x + ", term);
    absl::StrAppend(&text, "y = ", sum, "; x = log(y[K + 1] * y[K - 1]);");
  }
  const ir::Program program = ParseTest(text + "}");
  const v1::Variant variant = ToVariant({.target = runtime::cpu::HostTarget()});
  cpu_set_t all;
  ASSERT_EQ(sched_getaffinity(0, sizeof(all), &all), 0);
  cpu_set_t one;
  CPU_ZERO(&one);
  CPU_SET(sched_getcpu(), &one);
  ASSERT_EQ(sched_setaffinity(0, sizeof(one), &one), 0);
  const absl::StatusOr<v1::Artifact> alone = CompileArtifact(program, variant);
  ASSERT_EQ(sched_setaffinity(0, sizeof(all), &all), 0);
  ASSERT_OK(alone.status());
  EXPECT_TRUE(Unwrap(CompileArtifact(program, variant)).code() == alone->code());
}

TEST(Cpu, RefusesCodeOfAnotherArchitecture) {
  const std::string host = runtime::cpu::HostTarget();
  const std::string foreign = host.starts_with("x86") ? "armv8-a" : "x86-64";
  v1::Artifact artifact = Unwrap(CompileArtifact(ParseTest("stencil f(x: f64[K]) { x = x + 1; }"),
                                                 ToVariant({.target = foreign})));
  EXPECT_THAT(runtime::Executable::Load(std::move(artifact)),
              IsError(absl::StatusCode::kFailedPrecondition,
                      absl::StrCat("cannot run code for ", foreign, "; use ", host)));
}

TEST(Cpu, ReachesPastTwoToTheThirtyOneElements) {
  // Only the pages that are touched take memory.
  constexpr int64_t kSize = (int64_t{1} << 31) + 8;
  auto* memory = static_cast<uint8_t*>(mmap(nullptr, kSize, PROT_READ | PROT_WRITE,
                                            MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
  ASSERT_NE(memory, MAP_FAILED);
  ASSERT_OK(RunProgram(
      ParseTest("stencil f(x: u8[K]) { x[K = stop(x, K) - 21:] = x + u8(index(K, i64) % 100); }"),
      {}, {DenseArray(memory, {Span(0, kSize)})}));
  EXPECT_EQ(memory[kSize - 1], 55);
  ASSERT_OK(
      RunProgram(ParseTest("stencil f(x: u8[Cell, K]) { x[Cell = stop(x, Cell) - 1:] = x + 1; }"),
                 {}, {DenseArray(memory, {Span(0, kSize / 8), Span(0, 8)})}));
  EXPECT_EQ(memory[kSize - 1], 56);
  munmap(memory, kSize);
}

// Every pair of places puts the two values into some pair of lanes and of vectors.
TEST(Cpu, AnExtremumInLanesKeepsTheFirstZeroAndTheLastNan) {
  const ir::Program program =
      ParseTest("stencil f(x: f64[K], most: f64[]) { most = max_over[x](x); }");
  const auto executable = Unwrap(Load(program, {}));
  constexpr int kLevels = 37;
  const auto most_of = [&](int first, double a, int second, double b) {
    std::vector<double> x(kLevels, -1);
    x[first] = a;
    x[second] = b;
    double most = 1;
    EXPECT_OK(executable->Run({View(x), DenseArray(&most, {})}));
    return std::bit_cast<uint64_t>(most);
  };
  for (int first = 0; first < kLevels; ++first) {
    for (int second = first + 1; second < kLevels; ++second) {
      EXPECT_EQ(most_of(first, -0.0, second, 0.0), std::bit_cast<uint64_t>(-0.0));
      EXPECT_EQ(most_of(first, 0.0, second, -0.0), 0);
      EXPECT_EQ(most_of(first, std::nan("1"), second, std::nan("2")),
                std::bit_cast<uint64_t>(std::nan("2")));
    }
  }
}

}  // namespace
}  // namespace stencild

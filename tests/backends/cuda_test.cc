// What the CUDA backend does with arrays that stay on the device.

#include "runtime/cuda/device.h"
#include "runtime/gpu/mirror.h"
#include "tests/backends/every_backend.h"
#include "tests/stand_in/select.h"

namespace stencild {
namespace {

using ::testing::ElementsAre;

// Sets the last 21 elements of a field on the device, and returns the very last.
int LastOfALongField(int64_t size) {
  stand_in::UseStandIns();
  const runtime::cuda::Device& device = *Unwrap(runtime::cuda::Device::Get(0));
  const runtime::DeviceMemory memory = Unwrap(device.Allocate(size));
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
  ASSERT_OK(runtime::WithDeviceCopies(
      device, {View(edges), View(table, {Span(0, 1), Span(0, 3)}), View(sum)}, run_edit_and_run));
  EXPECT_THAT(sum, ElementsAre(15));
}

}  // namespace
}  // namespace stencild

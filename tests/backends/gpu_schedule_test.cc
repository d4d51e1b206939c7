// How work is dealt to a GPU's threads. Nothing here is compiled or run.

#include <set>
#include <string>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "backends/cuda/cuda.h"
#include "backends/gpu/source.h"
#include "backends/gpu/tiling.h"
#include "base/values/layout.h"
#include "tests/in_process.h"
#include "tests/status_matchers.h"

namespace stencild::backends::gpu {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::SizeIs;

// As in kTestDimensions.
enum : DimensionId { kI, kJ, kCell, kEdge, kVertex, kK };

Source Emit(const std::string& text, const Setting& setting = {},
            Contiguous contiguous = Contiguous::kHorizontal) {
  const ir::Program program = ParseTest(text);
  v1::Variant variant = ToVariant(setting);
  for (const DimensionId id : DefaultLayout(program.signature, contiguous)) variant.add_layout(id);
  return Unwrap(EmitSource(program, variant, cuda::CudaDialect()));
}

const v1::Plan::Kernel& First(const Source& source) { return source.plan.statements(0).kernels(0); }

// The pieces of the text that follow each occurrence of `mark`.
std::vector<std::string> After(const std::string& mark, const Source& source) {
  const std::vector<std::string> pieces = absl::StrSplit(source.text, mark);
  return {pieces.begin() + 1, pieces.end()};
}

constexpr const char* kGather = R"(
  stencil f(e: f64[Edge, K], V2E: i32[Vertex, V2E] -> Edge skip -1, v: f64[Vertex, K]) {
    v = where(v > 0, sum_over(e[V2E], V2E), 0);
  })";

TEST(GpuSchedule, ConsecutiveThreadsTakeTheContiguousDimension) {
  const Source horizontal = Emit(kGather);
  EXPECT_THAT(First(horizontal).loops(), ElementsAre(kK, kVertex));
  EXPECT_THAT(horizontal.text, HasSubstr("at1 = i64(tile) * 64 + Thread0();"));
  const Source vertical = Emit(kGather, {}, Contiguous::kVertical);
  EXPECT_THAT(First(vertical).loops(), ElementsAre(kVertex, kK));
  EXPECT_THAT(vertical.text, HasSubstr("at1 = i64(tile % Offset(p.tiles1)) * 32 + Thread0();"));
}

TEST(GpuSchedule, AThreadTakesFourLevelsAndLoadsItsNeighboursOnceAndUnconditionally) {
  const Source source = Emit(kGather);
  EXPECT_THAT(After(" = p.address0[", source), SizeIs(3 * 4));
  EXPECT_THAT(After(" = p.address1[", source), SizeIs(3));
  const std::string body = After(") return;\n", source).back();
  EXPECT_LT(body.rfind(" = p.address"), body.find("if (")) << body;
}

TEST(GpuSchedule, AThreadsPointsLieAlongTheDimensionInWhichTheyShareLoads) {
  const Source source = Emit(R"(stencil f(x: f64[I, J, K], y: f64[I, J, K]) {
                                  y = x[I + 1] + x[I - 1] + x[J + 1] + x[J - 1] - 4 * x; })");
  EXPECT_THAT(First(source).loops(), ElementsAre(kK, kJ, kI));
  EXPECT_THAT(First(source).grid().tile(), ElementsAre(1, 4, 64));
  EXPECT_THAT(After(" = p.address0[", source), SizeIs(3 * 4 + 2));
}

TEST(GpuSchedule, AScanTakesAThreadForEachColumn) {
  const Source source = Emit(R"(stencil f(x: f64[Cell, K]) {
                                  let total = scan forward K (sum = 0.0) { yield sum + x; };
                                  x = total; })");
  EXPECT_THAT(First(source).loops(), ElementsAre(kCell));
  EXPECT_THAT(First(source).grid().tile(), ElementsAre(64));
  EXPECT_THAT(First(source).grid().threads(), ElementsAre(64, 1, 1));
}

TEST(GpuSchedule, AScanLoadsItsFirstLevelBeforeItsLoopAndCarriesEachNextOne) {
  const Source source = Emit(R"(stencil f(a: f64[Cell, K], b: f64[Cell, K], x: f64[Cell, K]) {
                                  let s = scan forward K (s = 1.0) { yield s / a + b; };
                                  x = s; })");
  const std::string loop = After("for (i64 at1", source).back();
  EXPECT_THAT(After(" = p.address0[", source), SizeIs(2));
  EXPECT_THAT(After(" = p.address1[", source), SizeIs(2));
  EXPECT_THAT(loop, HasSubstr("carry2 = "));
}

TEST(GpuSchedule, AScanOfMuchArithmeticSpendsItsRegistersOnMoreThreads) {
  const Source source = Emit(R"(stencil f(a: f64[Cell, K], x: f64[Cell, K]) {
                                  let s = scan forward K (s = 1.0) { yield exp(s) ** a; };
                                  x = s; })");
  EXPECT_THAT(After(" = p.address0[", source), SizeIs(1));
  EXPECT_THAT(source.text, HasSubstr("__launch_bounds__(64, 16) stencild_kernel_0"));
  EXPECT_THAT(source.text, HasSubstr(" = Power("));
}

TEST(GpuSchedule, MuchArithmeticWithManyDivisionsIsFirstAttemptedWithQuickOnes) {
  std::string value = "a";
  for (int divisions = 1; divisions <= 8; ++divisions) {
    value = absl::StrCat("exp(", value, " / a)");
    const Source source = Emit(absl::StrCat("stencil f(a: f64[K], x: f64[K]) { x = ", value, ";}"));
    EXPECT_THAT(After(" = Divide(", source), SizeIs(divisions < 8 ? 0 : 8));
    EXPECT_THAT(After(" / v", source), SizeIs(divisions));
  }
}

TEST(GpuSchedule, AScanThatIsReadAtOneLevelStoresOnlyThat) {
  const Source source = Emit(R"(stencil f(x: f64[Cell, K], n: i32, total: f64[Cell]) {
                                  let s = scan forward [K = 0:n] (s = 0.0) { yield s + x; };
                                  total = s[K = n - 1]; })");
  EXPECT_TRUE(First(source).guards_stores());
  const v1::Plan::Buffer& level = source.plan.buffers(First(source).stores(0));
  EXPECT_EQ(source.plan.regions(level.region()).kind(), v1::Plan::Region::INSIDE);
}

// Counted as a tree, each of the three values would cost 128 operations.
TEST(GpuSchedule, AValueThatIsCheapToRepeatIsNotStored) {
  std::string doubled;
  for (int i = 0; i < 7; ++i) doubled += "let a = a + a;";
  const Source source = Emit("stencil f(x: f64[I, K], y: f64[I, K]) { let a = x;" + doubled +
                             "y = a[I - 1] + a + a[I + 1]; }");
  EXPECT_THAT(source.plan.statements(0).kernels(), SizeIs(1));
}

TEST(GpuSchedule, CostlyWorkUnderAConditionOnDataLiesInABranch) {
  const Source source = Emit("stencil f(x: f64[K]) { x = where(x > 0, exp(log(x)), x); }");
  const std::string body = After(") return;\n", source).back();
  EXPECT_LT(body.find("if ("), body.find("log(")) << body;
}

TEST(GpuSchedule, LoadsLieInABranchOnlyUnderAConditionOnData) {
  std::string sum = "x";
  for (int i = 1; i < 16; ++i) absl::StrAppend(&sum, " + x[K + ", i, "]");
  const auto has_branch = [&](const std::string& choice) {
    const Source source = Emit("stencil f(x: f64[K], y: f64[K]) { y = " + choice + sum + ", 0); }");
    return absl::StrContains(After(") return;\n", source).back(), "if (");
  };
  EXPECT_TRUE(has_branch("where(y > 0, "));
  EXPECT_FALSE(has_branch("concat_where(K > 3, "));
}

TEST(GpuSchedule, TheWidthSharesTheFastestExtentAmongFewerThreads) {
  const Source source =
      Emit("stencil f(x: f64[I, J, K]) { x = 1; }", {.work_group = {8, 3, 5}, .simd_width = 4});
  EXPECT_THAT(First(source).grid().threads(), ElementsAre(2, 3, 5));
  EXPECT_EQ(First(source).grid().tile(2), 8);
}

TEST(GpuSchedule, RegistersBoundHowManyResultsShareAKernel) {
  const auto kernels = [](int results, const Setting& setting) {
    std::string parameters = "x: f64[Cell]";
    std::string body;
    for (int i = 0; i < results; ++i) {
      absl::StrAppend(&parameters, ", y", i, ": f64[Cell]");
      absl::StrAppend(&body, i == 0 ? "" : ", ", "y", i, "[Cell = 0:9] = x * ", i + 2);
    }
    return Emit(absl::StrCat("stencil f(", parameters, ") {", body, "; }"), setting)
        .plan.statements(0)
        .kernels_size();
  };
  EXPECT_EQ(kernels(64, {}), 1);
  EXPECT_EQ(kernels(256, {}), 3);
  EXPECT_EQ(kernels(64, {.work_group = {1024}}), 4);
}

TEST(GpuSchedule, AStatementThatExceedsTheRegistersLeavesTheOthersFused) {
  std::string parameters;
  std::string results;
  for (int i = 0; i < 64; ++i) {
    absl::StrAppend(&parameters, ", y", i, ": f64[Cell]");
    absl::StrAppend(&results, i == 0 ? "" : ", ", "y", i, "[Cell = 0:9] = x * ", i + 2);
  }
  const std::string light = R"(
      let t = exp(x) + log(x);
      z[Cell = 1:8] = t[Cell - 1] + t[Cell + 1];)";
  const v1::Plan plan = Emit(absl::StrCat("stencil f(x: f64[Cell], z: f64[Cell]", parameters, ") {",
                                          results, ";", light, "}"),
                             {.work_group = {1024}})
                            .plan;
  EXPECT_GT(plan.statements(0).kernels_size(), 1);
  EXPECT_EQ(plan.statements(1).kernels_size(), 1);
}

TEST(GpuSchedule, EachFormOfEachReductionHasItsOwnName) {
  const Source source = Emit(R"(stencil f(x: f64[Cell], a: f64[], b: f64[]) {
                                  a = sum_over[x](x), b = sum_over[x](x * x); })");
  std::set<std::string> names;
  for (const std::string& head : After("__launch_bounds__(256, 3) stencild_kernel_", source)) {
    names.insert(head.substr(0, head.find('(')));
  }
  EXPECT_THAT(names, ElementsAre("0_combine", "0_many_groups", "0_one_group", "1_combine",
                                 "1_many_groups", "1_one_group"));
}

TEST(GpuSchedule, TheTextHasNoHeaderAndNoneOfTheUsersNames) {
  const Source source = Emit("stencil f(secret: f64[K]) { secret = exp(secret); }");
  EXPECT_THAT(source.text, Not(HasSubstr("#include")));
  EXPECT_THAT(source.text, Not(HasSubstr("secret")));
}

TEST(CheckWorkGroup, GivesTheReasonForARefusal) {
  const auto refusal = [](std::vector<int> group, int width) {
    const Setting setting = {.work_group = std::move(group), .simd_width = width};
    return std::string(CheckWorkGroup(ToVariant(setting), Extents::kOfPoints).message());
  };
  EXPECT_EQ(refusal({4096}, 4), "");
  EXPECT_THAT(refusal({4096}, 2), HasSubstr("has 2048 threads, but a GPU allows 1024"));
  EXPECT_THAT(refusal({1, 1, 65}, 0), HasSubstr("third extent above 64"));
  EXPECT_THAT(refusal({8, 0}, 0), HasSubstr("an extent of 0, which is not positive"));
  EXPECT_THAT(refusal({1 << 30, 1 << 30, 16}, 0), HasSubstr("too large"));
  EXPECT_THAT(refusal({2, 2, 2, 2}, 0), HasSubstr("at most 3 extents, not 4"));
  EXPECT_THAT(refusal({}, -1), HasSubstr("from 1 to 16, not -1"));
  EXPECT_THAT(refusal({}, 17), HasSubstr("from 1 to 16, not 17"));
}

TEST(GpuTuning, SetsTheWarpsAndThePointsOfAThread) {
  const Source source = Emit(kGather, {.tuning = "warps=4,points=8"});
  EXPECT_THAT(First(source).grid().threads(), ElementsAre(128, 1, 1));
  EXPECT_THAT(First(source).grid().tile(), ElementsAre(8, 128));
}

TEST(GpuTuning, CannotChangeTheOrderOfASum) {
  constexpr const char* kSum = R"(
    stencil f(a: f64[I, K], z: f64[], n: i32) {
      let t = exp(a) + log(a) * sin(a);
      z = sum_over[I = 1:n, K = 1:n](t[I - 1] + t[I + 1] * t[K + 1]);
    })";
  for (const char* tuning : {"fusion=2", "fusion=-2", "warps=1", "points=1"}) {
    const Source tuned = Emit(kSum, {.tuning = tuning});
    const Source usual = Emit(kSum);
    EXPECT_EQ(tuned.plan.statements(0).kernels().rbegin()->SerializeAsString(),
              usual.plan.statements(0).kernels().rbegin()->SerializeAsString())
        << tuning;
  }
}

}  // namespace
}  // namespace stencild::backends::gpu

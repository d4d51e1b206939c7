#include "compiler/compile.h"

#include <algorithm>
#include <string>

#include "absl/strings/str_cat.h"
#include "tests/in_process.h"
#include "tests/status_matchers.h"

namespace stencild::compiler {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;
using ::testing::SizeIs;

// As in kTestDimensions.
enum : DimensionId { kI, kJ, kCell, kEdge, kVertex, kK };

ir::Program WithBody(const std::string& body) {
  return ParseTest(R"(
    stencil test(f: f64[I, J, K], g: f64[I, J, K], e: f64[Edge, K], d: i32[Edge, K], area: f64[Vertex],
                 u: f64[Vertex, K], v: f64[Vertex, K], V2E: i32[Vertex, V2E] -> Edge skip -1) {)" +
                   body + "}");
}

LoopProgram Loops(const std::string& body) {
  const ir::Program program = WithBody(body);
  return Unwrap(Compile(program, {.layout = VerticalLayout(program.signature)}));
}

int Count(const LoopProgram& program, auto predicate) {
  int count = 0;
  for (const Kernel& kernel : program.kernels)
    count += std::ranges::count_if(kernel.instructions, predicate);
  return count;
}
int Count(const LoopProgram& program, Operator op) {
  return Count(program, [&](const Instruction& x) { return x.Is(op); });
}
int Loads(const LoopProgram& program) {
  return Count(program, [](const Instruction& x) { return x.kind == InstructionKind::kLoad; });
}

TEST(Fusion, RecomputesACheapValueAndLoadsEachPointOnce) {
  const LoopProgram program = Loops(R"(
    let lap = 4 * f - (f[I + 1] + f[I - 1] + f[J + 1] + f[J - 1]);
    g = 4 * lap - (lap[I + 1] + lap[I - 1] + lap[J + 1] + lap[J - 1]);)");
  EXPECT_THAT(program.kernels, SizeIs(1));
  EXPECT_EQ(Loads(program), 13) << Print(program);
}

TEST(Fusion, StoresADearValueThatIsGathered) {
  const LoopProgram program = Loops("u = sum_over(exp(log(e))[V2E], V2E);");
  EXPECT_THAT(program.kernels, SizeIs(2));
  EXPECT_EQ(Count(program, Operator::kExp), 1);
}

TEST(Fusion, ComputesOutputsWithOneDomainTogether) {
  const LoopProgram program = Loops(R"(
    u[Vertex = 0:9, K = 0:9] = sum_over(e[V2E], V2E),
    v[Vertex = 0:9, K = 0:9] = max_over(e[V2E], V2E);)");
  EXPECT_THAT(program.kernels, SizeIs(1));
  EXPECT_EQ(Loads(program), 3 + 3);
}

TEST(Fusion, InlinesWhatADynamicOffsetReads) {
  const LoopProgram program =
      Loops("let dear = exp(exp(exp(exp(e)))); e = dear[K + d] + dear[K - d];");
  EXPECT_THAT(program.kernels, SizeIs(1));
}

TEST(Fusion, GrowsLinearlyWhenEachLevelUsesTheLastTwice) {
  const auto size = [](int levels) {
    std::string body = "let x = f;";
    for (int i = 0; i < levels; ++i)
      absl::StrAppend(&body, "let x = x[I + ", i + 1, "] * x[J - ", i * i, "];");
    return Count(Loops(body + "g = x;"), [](const Instruction&) { return true; });
  };
  EXPECT_LT(size(60), 3 * size(30));
}

TEST(Lowering, MasksASumOnceForEachNeighbour) {
  EXPECT_EQ(Count(Loops("u = sum_over(2 * e[V2E], V2E);"), Operator::kSelect), 3);
}

TEST(Lowering, TurnsASmallPowerIntoProducts) {
  const LoopProgram program = Loops("g = f ** 4;");
  EXPECT_EQ(Count(program, Operator::kPower), 0);
  EXPECT_EQ(Count(program, Operator::kMultiply), 2);
}

TEST(Lowering, StoresNothingForAFieldAssignedToItself) {
  EXPECT_THAT(Loops("f = f;").kernels, IsEmpty());
}

TEST(Lowering, PutsTheContiguousDimensionInnermost) {
  const ir::Program program = WithBody("g = f + 1;");
  const auto loops = [&](const Layout& layout) {
    return Unwrap(Compile(program, {layout})).kernels[0].loops;
  };
  EXPECT_THAT(loops(VerticalLayout(program.signature)), ElementsAre(kI, kJ, kK));
  EXPECT_EQ(loops(HorizontalLayout(program.signature)).back(), kI);
}

TEST(Lowering, AsksForNoStrideThatItDoesNotUse) {
  const v1::Plan plan = Loops("u = area * sum_over(e[V2E], V2E);").plan;
  const Signature signature = WithBody("").signature;
  EXPECT_EQ(plan.buffers(signature.FindParameter("e")).contiguous(), kK);
  EXPECT_FALSE(plan.buffers(signature.FindParameter("area")).has_contiguous());
  EXPECT_FALSE(plan.buffers(signature.FindParameter("V2E")).has_contiguous());
}

}  // namespace
}  // namespace stencild::compiler

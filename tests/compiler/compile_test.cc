#include "compiler/compile.h"

#include <algorithm>
#include <string>

#include "absl/strings/str_cat.h"
#include "compiler/print.h"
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
                 u: f64[Vertex, K], v: f64[Vertex, K], V2E: i32[Vertex, V2E] -> Edge skip -1,
                 total: f64[]) {)" +
                   body + "}");
}

CompiledProgram Loops(const std::string& body, Contiguous contiguous = Contiguous::kVertical) {
  const ir::Program program = WithBody(body);
  return Unwrap(Compile(program, {.layout = DefaultLayout(program.signature, contiguous)}));
}

// How many kernels each column group has.
std::vector<int> ColumnGroupSizes(const CompiledProgram& program) {
  std::vector<int> sizes;
  for (const v1::Plan::ColumnGroup& column_group : program.plan.column_groups())
    sizes.push_back(column_group.kernels());
  return sizes;
}

int WholeTemporaries(const CompiledProgram& program) {
  return std::ranges::count_if(program.plan.buffers(), [](const v1::Plan::Buffer& buffer) {
    return buffer.kind() == v1::Plan::Buffer::TEMPORARY && !buffer.in_tile();
  });
}

int Count(const CompiledProgram& program, auto predicate) {
  int count = 0;
  for (const Kernel& kernel : program.kernels)
    count += std::ranges::count_if(kernel.instructions, predicate);
  return count;
}
int Count(const CompiledProgram& program, Operator op) {
  return Count(program, [&](const Instruction& x) { return x.Is(op); });
}
int Loads(const CompiledProgram& program) {
  return Count(program, [](const Instruction& x) { return x.kind == InstructionKind::kLoad; });
}

TEST(Fusion, RecomputesACheapValueAndLoadsEachPointOnce) {
  const CompiledProgram program = Loops(R"(
    let lap = 4 * f - (f[I + 1] + f[I - 1] + f[J + 1] + f[J - 1]);
    g = 4 * lap - (lap[I + 1] + lap[I - 1] + lap[J + 1] + lap[J - 1]);)");
  EXPECT_THAT(program.kernels, SizeIs(1));
  EXPECT_EQ(Loads(program), 13) << Print(program.kernels);
}

TEST(Fusion, StoresACostlyValueThatIsGathered) {
  const CompiledProgram program = Loops("u = sum_over(exp(log(e))[V2E], V2E);");
  EXPECT_THAT(program.kernels, SizeIs(2));
  EXPECT_EQ(Count(program, Operator::kExp), 1);
}

TEST(Fusion, StoresOnlyTheStateBetweenTheStagesOfAStep) {
  std::string body = "let x = f;";
  for (int stage = 0; stage < 3; ++stage) {
    body += R"(let along_i = (x + x[I - 1]) * g; let along_j = (x + x[J - 1]) * g;
               let x = f + along_i - along_i[I + 1] + along_j - along_j[J + 1];
               let x = x / (1 + x * x) / g;)";
  }
  EXPECT_THAT(Loops(body + "g = x;").kernels, SizeIs(3));
}

TEST(Fusion, TakesAValueWithSharedOperandsToBeAsCheapAsItIs) {
  // The slope is never stored, so it counts in full towards the cost of the edge value.
  const CompiledProgram program = Loops(R"(
    let a = f[I + 1] - f; let b = a * a + a; let c = b * b + b; let slope = c * c + c;
    let edge = (slope - slope[I - 1]) / (f + f[I - 1]);
    g = edge[I - 2] * edge + edge[I + 2];)");
  EXPECT_THAT(program.kernels, SizeIs(2));
  EXPECT_EQ(Count(program, Operator::kDivide), 1);
}

TEST(Fusion, ComputesOutputsWithOneDomainTogether) {
  const CompiledProgram program = Loops(R"(
    u[Vertex = 0:9, K = 0:9] = sum_over(e[V2E], V2E),
    v[Vertex = 0:9, K = 0:9] = max_over(e[V2E], V2E);)");
  EXPECT_THAT(program.kernels, SizeIs(1));
  EXPECT_EQ(Loads(program), 3 + 3);
}

TEST(Fusion, InlinesACheapValueThatADynamicOffsetReads) {
  EXPECT_THAT(Loops("let cheap = e * e + 1; e = cheap[K + d] + cheap[K - d];").kernels, SizeIs(1));
}

TEST(Fusion, InlinesAValueThatVariesAtEveryIndexThatAnOffsetCanReach) {
  const CompiledProgram program =
      Loops("let costly = exp(exp(exp(exp(f64(index(K)))))); e = costly[K + d] + costly[K - d];");
  EXPECT_THAT(program.kernels, SizeIs(1));
}

TEST(Fusion, GrowsLinearlyWhenEachValueUsesTheLastTwice) {
  const auto size = [](int values) {
    std::string body = "let x = f;";
    for (int i = 0; i < values; ++i)
      absl::StrAppend(&body, "let x = x[I + ", i + 1, "] * x[J - ", i * i, "];");
    return Count(Loops(body + "g = x;"), [](const Instruction&) { return true; });
  };
  EXPECT_LT(size(60), 3 * size(30));
}

TEST(Fusion, ComputesOnceWhatOutputsWithDifferentDomainsShare) {
  const CompiledProgram program = Loops(R"(
    let a = exp(area * u);
    let b = log(v);
    u[Vertex = 0:9] = a + b, v[Vertex = 3:7] = a - b;)");
  EXPECT_EQ(Count(program, Operator::kExp), 1);
  EXPECT_EQ(Count(program, Operator::kLog), 1);
  EXPECT_THAT(ColumnGroupSizes(program), ElementsAre(3));
}

TEST(Fusion, ComputesAProfileOnceForAllColumns) {
  const CompiledProgram program = Loops("u = v * exp(f64(index(K)));");
  ASSERT_THAT(program.kernels, SizeIs(2));
  EXPECT_THAT(program.kernels[0].loops, ElementsAre(kK));
}

TEST(Fusion, KeepsGathersOutOfAScanThatRunsAcrossTheContiguousDimension) {
  const std::string body =
      "let div = sum_over(e[V2E], V2E); let s = scan forward K (c = 0.0) { yield c + div; }; u = "
      "s;";
  EXPECT_THAT(Loops(body).kernels, SizeIs(3));
  EXPECT_THAT(Loops(body, Contiguous::kHorizontal).kernels, SizeIs(1));
}

TEST(ColumnGroups, HoldBothSweepsOfASolveAndTheStatementsAroundIt) {
  const CompiledProgram program = Loops(R"(
    v = sum_over(e[V2E], V2E);
    let down = scan forward K (c = 0.0) { yield c * u + v[K - 1]; };
    let up = scan backward K (c = 0.0) { yield c + down; };
    u[K = 1:9] = up, v[K = 2:5] = up[K + 1];)");
  EXPECT_THAT(ColumnGroupSizes(program), SizeIs(1));
  EXPECT_EQ(WholeTemporaries(program), 0);
}

TEST(ColumnGroups, EndWhereOtherColumnsAreRead) {
  EXPECT_THAT(ColumnGroupSizes(Loops("g = f; f = g[K + 1];")), ElementsAre(2));
  EXPECT_THAT(ColumnGroupSizes(Loops("g = f; f = g[I + 1];")), ElementsAre(1, 1));
  EXPECT_THAT(ColumnGroupSizes(Loops("g = f[I + 1]; f = g;")), ElementsAre(1, 1));
  EXPECT_EQ(WholeTemporaries(Loops("u = sum_over(exp(log(e))[V2E], V2E);")), 1);
}

TEST(ColumnGroups, GiveAShiftedTemporaryAHalo) {
  const CompiledProgram program = Loops("let x = exp(log(f)); g = x[I - 1] + x[J + 2];");
  EXPECT_THAT(ColumnGroupSizes(program), ElementsAre(2));
  EXPECT_EQ(WholeTemporaries(program), 0);
  EXPECT_THAT(program.plan.statements(0).kernels(0).halo_before(), ElementsAre(1, 0));
  EXPECT_THAT(program.plan.statements(0).kernels(0).halo_after(), ElementsAre(0, 2));
}

TEST(ColumnGroups, CutAGridBothWaysIfRowsShareTheirLoads) {
  EXPECT_GT(Loops("g = f[I - 1] + f[I + 1];").plan.column_groups(0).tile(0), 1);
  EXPECT_EQ(Loops("g = f[J - 1] + f[J + 1];").plan.column_groups(0).tile(0), 1);
}

// The operators that the first kernel's branches hold, by branch.
std::vector<std::vector<Operator>> Branches(const std::string& body) {
  const Kernel kernel = Loops(body).kernels[0];
  std::vector<std::vector<Operator>> branches;
  for (const Branch& branch : kernel.branches) {
    branches.emplace_back();
    for (Value value = branch.first; value < branch.end; ++value) {
      const Instruction& instruction = kernel.instructions[value];
      if (instruction.kind == InstructionKind::kApply) branches.back().push_back(instruction.op);
    }
  }
  return branches;
}

TEST(Branches, HoldWhatOnlyOneSideNeeds) {
  EXPECT_THAT(Branches("g = where(f > 0, exp(sin(f)), log(sin(f)));"),
              ElementsAre(ElementsAre(Operator::kExp), ElementsAre(Operator::kLog)));
  EXPECT_THAT(Branches("let x = exp(f); g = where(f > 0, x, 0) + x;"), IsEmpty());
}

TEST(Branches, ServeEverySelectWithTheSameCondition) {
  EXPECT_THAT(Branches("let x = exp(f); g = where(f > 0, x, 0) + where(f > 0, -x, 1);"),
              ElementsAre(ElementsAre(Operator::kExp)));
}

TEST(Branches, AreWorthLessWorkInARegionThanBehindATestOfData) {
  EXPECT_THAT(Branches("g = concat_where(K = 0:3, 1 / f, 0);"), SizeIs(1));
  EXPECT_THAT(Branches("g = where(g > 0, 1 / f, 0);"), IsEmpty());
}

TEST(Branches, HoldAValueThatSeveralRegionsShare) {
  EXPECT_THAT(Branches(R"(let edge = exp(f);
                          let west = concat_where(J = 0:4, concat_where(I = 0:1, edge, f), f);
                          g = concat_where(J = 1:5, concat_where(I = 7:8, edge, west), west);)"),
              ElementsAre(testing::Contains(Operator::kExp)));
}

TEST(SinkLevels, LooksUpNeighboursOnceForSeveralLevelsOfContiguousColumns) {
  const Kernel gather = Loops("u = sum_over(e[V2E], V2E);", Contiguous::kHorizontal).kernels[0];
  EXPECT_THAT(gather.loops, ElementsAre(kVertex));
  EXPECT_EQ(gather.sweep.value_or(Sweep()).dimension, kK);
  EXPECT_THAT(Loops("u = v;", Contiguous::kHorizontal).kernels[0].loops, ElementsAre(kK, kVertex));
}

TEST(Lowering, MasksASumOnceForEachNeighbour) {
  // Two more put the first neighbour in the place of a missing one.
  EXPECT_EQ(Count(Loops("u = sum_over(2 * e[V2E], V2E);"), Operator::kSelect), 3 + 2);
}

TEST(Lowering, TurnsASmallPowerIntoProducts) {
  const CompiledProgram program = Loops("g = f ** 4;");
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
  EXPECT_THAT(loops(DefaultLayout(program.signature, Contiguous::kVertical)),
              ElementsAre(kI, kJ, kK));
  EXPECT_THAT(loops(DefaultLayout(program.signature, Contiguous::kHorizontal)),
              ElementsAre(kJ, kK, kI));
}

TEST(Lowering, AsksForNoStrideThatItDoesNotUse) {
  const v1::Plan plan = Loops("u = area * sum_over(e[V2E], V2E);").plan;
  const Signature signature = WithBody("").signature;
  EXPECT_EQ(plan.buffers(signature.FindParameter("e")).contiguous(), kK);
  EXPECT_FALSE(plan.buffers(signature.FindParameter("area")).has_contiguous());
  EXPECT_FALSE(plan.buffers(signature.FindParameter("V2E")).has_contiguous());
}

// Compiles for a CPU with one fact changed.
CompiledProgram LoopsWith(bool Machine::* fact, bool value, const std::string& body,
                          Contiguous contiguous = Contiguous::kVertical) {
  const ir::Program program = WithBody(body);
  Options options = {.layout = DefaultLayout(program.signature, contiguous)};
  options.machine.*fact = value;
  return Unwrap(Compile(program, options));
}

TEST(Machine, EachFactMakesItsOwnDecision) {
  const std::string gather = "u = sum_over(2 * e[V2E], V2E);";
  const std::string branch = "g = where(f > 0, exp(f), 0);";
  const std::string scan =
      "let div = sum_over(e[V2E], V2E); let s = scan forward K (c = 0.0) { yield c + div; }; u = "
      "s;";
  const std::string sum = "total = sum_over[f](f);";
  for (const bool on : {false, true}) {
    EXPECT_EQ(LoopsWith(&Machine::runs_column_groups, on, gather).plan.column_groups_size(),
              on ? 1 : 0);
    EXPECT_THAT(LoopsWith(&Machine::strided_scan_loads_are_slow, on, scan).kernels,
                SizeIs(on ? 3 : 1));
    EXPECT_EQ(LoopsWith(&Machine::gathers_lane_by_lane, on, gather, Contiguous::kHorizontal)
                  .kernels[0]
                  .sweep.has_value(),
              on);
    EXPECT_THAT(LoopsWith(&Machine::skips_unneeded_work, on, branch).kernels[0].branches,
                SizeIs(on ? 1 : 0));
    EXPECT_EQ(
        Count(LoopsWith(&Machine::out_of_bounds_loads_are_slow, on, gather), Operator::kSelect),
        on ? 5 : 3);
    EXPECT_THAT(LoopsWith(&Machine::reduces_across_threads, on, sum).kernels, SizeIs(on ? 1 : 3));
  }
}

TEST(Compile, StoresAMathFunctionThatALoopWouldRepeat) {
  for (const Contiguous contiguous : {Contiguous::kVertical, Contiguous::kHorizontal}) {
    const CompiledProgram program = Loops("v = u * cos(area);", contiguous);
    ASSERT_THAT(program.kernels, SizeIs(2));
    EXPECT_THAT(program.kernels[0].loops, ElementsAre(kVertex));
    EXPECT_EQ(WholeTemporaries(program), 0);
  }
  EXPECT_THAT(Loops("v = u * (area + 1);").kernels, SizeIs(1));
  EXPECT_THAT(Loops("area = cos(area);").kernels, SizeIs(1));
}

TEST(Compile, RunsVectorsAcrossColumnsIfThereAreFewLevels) {
  EXPECT_THAT(Loops("v[K = 7:8] = exp(u);").kernels[0].loops, ElementsAre(kK, kVertex));
  EXPECT_THAT(Loops("v[K = 0:8] = exp(u);").kernels[0].loops, ElementsAre(kVertex, kK));
}

TEST(Compile, FusesAsMuchAsTheTuningSays) {
  const ir::Program program = WithBody("let x = exp(u); v = x[K - 1] + x[K + 1];");
  const auto kernels = [&](int fusion) {
    return Unwrap(
               Compile(program, {.layout = DefaultLayout(program.signature, Contiguous::kVertical),
                                 .tuning = {.fusion = fusion}}))
        .kernels;
  };
  EXPECT_THAT(kernels(0), SizeIs(2));
  EXPECT_THAT(kernels(2), SizeIs(1));
}

}  // namespace
}  // namespace stencild::compiler

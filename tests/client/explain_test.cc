#include <string>

#include "client/explain/explanation.h"
#include "client/explain/forms.h"
#include "stencild/ir/parser.h"
#include "tests/in_process.h"
#include "tests/status_matchers.h"
#include "tests/temporary_folder.h"

namespace stencild::explain {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;
using ::testing::Pair;
using ::testing::SizeIs;
using Bytes = std::map<Names, int64_t>;

constexpr auto kInvalid = absl::StatusCode::kInvalidArgument;

v1::Artifact Compile(const ir::Program& program, bool check_reads = false) {
  return Unwrap(
      CompileArtifact(program, ToVariant({.target = "x86-64-v3", .check_reads = check_reads})));
}

absl::StatusOr<Explanation> ExplainText(const std::string& text, const Sizes& sizes = {}) {
  const ir::Program program = ParseTest(text);
  return Explain(program, Compile(program), sizes);
}

constexpr const char* kDivergence = R"(
  stencil divergence(flux: f64[Edge, K], weight: f32[Vertex, V2E], unused: f64[Cell, K],
                     V2E: i32[Vertex, V2E] -> Edge, dt: f64, rho: f64[Vertex, K]) {
    rho = rho - dt * sum_over(f64(weight) * (flux + flux[K + 1])[V2E], V2E);
  })";

TEST(Explain, NamesWhatAKernelReadsWritesAndFuses) {
  const Explanation explanation = Unwrap(ExplainText(kDivergence));
  EXPECT_THAT(explanation.contiguous, ElementsAre("K"));
  EXPECT_THAT(explanation.temporaries, IsEmpty());
  ASSERT_THAT(explanation.kernels, SizeIs(1));
  const Kernel& kernel = explanation.kernels[0];
  EXPECT_THAT(kernel.loops, ElementsAre("Vertex", "K"));
  EXPECT_THAT(kernel.reads, ElementsAre("flux", "weight", "V2E", "rho"));
  EXPECT_THAT(kernel.writes, ElementsAre("rho"));
  EXPECT_EQ(kernel.fused.operations, 6);
  EXPECT_THAT(kernel.fused.shifts, ElementsAre("K"));
  EXPECT_THAT(kernel.fused.gathers, ElementsAre("V2E"));
}

TEST(Explain, CountsEachUsedFieldOnceForReadingAndOnceForWriting) {
  const Explanation explanation =
      Unwrap(ExplainText(kDivergence, {{"Vertex", 100}, {"Edge", 300}, {"K", 10}}));
  EXPECT_EQ(explanation.moved.per_point,
            (Bytes{{{"Edge", "K"}, 8}, {{"Vertex", "K"}, 8 + 8}, {{"Vertex"}, 3 * 4 + 3 * 4}}));
  EXPECT_EQ(explanation.minimum.per_point, explanation.moved.per_point);
  EXPECT_EQ(explanation.moved.total, 8 * 3000 + 16 * 1000 + 24 * 100);
  EXPECT_THAT(ToText(explanation), HasSubstr("42.4 kB    42.4 kB    1.00\n"));
}

TEST(Explain, CountsOneLevelForAStatementThatAssignsOne) {
  const Explanation explanation = Unwrap(ExplainText(R"(
    stencil surface(a: f64[Cell, K], x: f64[Cell, K]) { x[K = 80:81] = 2 * a; })"));
  EXPECT_THAT(explanation.kernels[0].loops, ::testing::Contains("K = 80:81"));
  EXPECT_EQ(explanation.moved.per_point, (Bytes{{{"Cell"}, 16}}));
}

TEST(Explain, TotalsCoverOnlyTheLevelsThatConstantBoundsAllow) {
  const Explanation explanation = Unwrap(ExplainText(R"(
    stencil layers(a: f64[Cell, K], b: f64[Cell, K], x: f64[Cell, K]) {
      x[K = 0:80] = concat_where(K < 20, a, b);
    })",
                                                     {{"Cell", 10}, {"K", 81}}));
  EXPECT_EQ(explanation.moved.per_point, (Bytes{{{"Cell", "K"}, 24}}));
  EXPECT_EQ(explanation.moved.total, 8 * 10 * (20 + 60 + 80));
}

TEST(Explain, CountsAReadOfMoreLevelsThanTheProgramHasWritten) {
  const Explanation explanation = Unwrap(ExplainText(R"(
    stencil part(a: f64[Cell, K], x: f64[Cell, K], y: f64[Cell, K]) { x[K = 0:40] = a; y = x; })"));
  EXPECT_EQ(explanation.minimum.per_point, (Bytes{{{"Cell", "K"}, 4 * 8}}));
}

TEST(Explain, LeavesOutOfTheMinimumAReadOfWhatTheProgramHasWritten) {
  const Explanation explanation = Unwrap(ExplainText(R"(
    stencil twice(e: f64[Edge], square: f64[Edge], V2E: i32[Vertex, V2E] -> Edge, v: f64[Vertex]) {
      square = e * e;
      v = sum_over(square[V2E], V2E);
    })"));
  EXPECT_EQ(explanation.moved.per_point, (Bytes{{{"Edge"}, 24}, {{"Vertex"}, 20}}));
  EXPECT_EQ(explanation.minimum.per_point, (Bytes{{{"Edge"}, 16}, {{"Vertex"}, 20}}));
  EXPECT_THAT(ToText(explanation), HasSubstr("Pass 1\n  needs   square from other columns\n"));
}

TEST(Explain, AStatementReadsWhatItsFieldsHeldBeforeIt) {
  const Explanation explanation = Unwrap(ExplainText(R"(
    stencil swap(c: f64[Cell], e: f64[Edge]) { c = c + e[Edge = 0], e = e + c[Cell = 0]; })"));
  EXPECT_EQ(explanation.minimum.per_point, (Bytes{{{"Cell"}, 16}, {{"Edge"}, 16}}));
  EXPECT_THAT(ToDot(explanation),
              AllOf(HasSubstr("kernel0 -> data0;"), Not(HasSubstr("data0 ->"))));
}

TEST(Explain, SaysWhatIsWrongWithSizes) {
  const auto with = [](const Sizes& sizes) { return ExplainText(kDivergence, sizes); };
  EXPECT_THAT(with({{"Level", 1}}), IsError(kInvalid, "'Level' that takes a size; it has I, J,"));
  EXPECT_THAT(with({{"V2E", 6}}), IsError(kInvalid, "'V2E' that takes a size"));
  EXPECT_THAT(with({{"K", -1}}), IsError(kInvalid, "the size of K is negative"));
  EXPECT_THAT(with({{"K", 80}}), IsError(kInvalid, "also need a size for Edge, Vertex"));
  EXPECT_THAT(with({{"K", kUnbounded}, {"Edge", 8}, {"Vertex", 8}}), IsError(kInvalid, "2^63"));
}

TEST(Explain, SurvivesAProgramThatDoesNothing) {
  const Explanation explanation = Unwrap(ExplainText("stencil idle(x: f64[K]) { x = x; }"));
  EXPECT_THAT(ToText(explanation), HasSubstr("0 kernels in 0 passes"));
  EXPECT_THAT(ToDot(explanation), Not(HasSubstr("->")));
}

TEST(Explain, EscapesNamesInAGraph) {
  const Explanation explanation =
      Unwrap(ExplainText(R"(stencil f(`a"\`: f64[K], x: f64[K]) { x = `a"\`; })"));
  EXPECT_THAT(ToDot(explanation), HasSubstr(R"(label="a\"\\")"));
}

// Whatever the compiler decides, the scan's result goes from one kernel to another. The tests then
// say themselves whether those share a group.
class ExplainScan : public ::testing::Test {
 protected:
  static constexpr const char* kText = R"(horizontal I;  vertical K;
    stencil f(a: f64[I, K], tmp0: f64[I, K]) {
      let total = scan backward K (below = 0.0) {
        yield below + a;
      };
      tmp0 = total[I + 1] * a;
    })";

  Explanation ExplainWith(bool one_group) {
    v1::Plan& plan = *artifact_.mutable_plan();
    plan.clear_column_groups();
    if (one_group) {
      plan.add_column_groups()->set_kernels(2);
      plan.mutable_column_groups(0)->add_dimensions(0);
    }
    for (v1::Plan::Buffer& buffer : *plan.mutable_buffers()) {
      buffer.set_in_tile(one_group && buffer.kind() == v1::Plan::Buffer::TEMPORARY);
    }
    return Unwrap(Explain(program_, artifact_, {}));
  }

  TemporaryFolder folder_;
  std::string file_ = folder_.Write("sum.stencil", kText);
  ir::Program program_ = Unwrap(ir::Parse(kText, file_));
  v1::Artifact artifact_ = Compile(program_);
};

TEST_F(ExplainScan, FusesUpToATemporary) {
  const Explanation explanation = ExplainWith(/*one_group=*/false);
  ASSERT_THAT(explanation.kernels, SizeIs(2));
  EXPECT_THAT(explanation.kernels[0].fused.lines, ElementsAre(Pair(file_, ElementsAre(3, 4))));
  EXPECT_THAT(explanation.kernels[1].fused.lines, ElementsAre(Pair(file_, ElementsAre(6))));
  EXPECT_THAT(explanation.kernels[1].fused.scans, IsEmpty());
  EXPECT_THAT(ToText(explanation), AllOf(HasSubstr("a backward scan along K, 1 operation\n"),
                                         HasSubstr("sum.stencil:3-4\n")));
}

TEST_F(ExplainScan, SaysWhyATemporaryRemainsAndQuotesItsLine) {
  EXPECT_THAT(ToText(ExplainWith(/*one_group=*/false)),
              AllOf(HasSubstr("tmp_0: f64["), HasSubstr("of full size, from kernel 0 to kernel 1"),
                    HasSubstr("that hold the results of scans"),
                    HasSubstr("sum.stencil:3:19: let total = scan backward K (below = 0.0) {\n")));
}

TEST_F(ExplainScan, KernelsThatStandAloneMoveTheTemporaryAndReadTheInputTwice) {
  const Explanation explanation = ExplainWith(/*one_group=*/false);
  EXPECT_THAT(explanation.groups, SizeIs(2));
  EXPECT_EQ(explanation.moved.per_point, (Bytes{{{"I", "K"}, 40}}));
  EXPECT_EQ(explanation.minimum.per_point, (Bytes{{{"I", "K"}, 16}}));
}

TEST_F(ExplainScan, AGroupMovesTheMinimum) {
  const Explanation explanation = ExplainWith(/*one_group=*/true);
  EXPECT_EQ(explanation.moved.per_point, (Bytes{{{"I", "K"}, 16}}));
  EXPECT_THAT(ToText(explanation), AllOf(HasSubstr("2 kernels in 1 pass over memory"),
                                         HasSubstr("one tile of I"), HasSubstr("for one tile")));
}

TEST_F(ExplainScan, DrawsTheTemporaryBetweenItsKernels) {
  EXPECT_THAT(ToDot(ExplainWith(/*one_group=*/true)),
              AllOf(HasSubstr("data0 [label=\"tmp_0: "), HasSubstr("kernel0 -> data0;"),
                    HasSubstr("data0 -> kernel1;"), HasSubstr("data2 [label=\"a\""),
                    HasSubstr("data2 -> kernel0;"), HasSubstr("data2 -> kernel1;")));
}

TEST_F(ExplainScan, PointsAtTheSameLinesInCheckingMode) {
  const Explanation explanation =
      Unwrap(Explain(program_, Compile(program_, /*check_reads=*/true), {}));
  EXPECT_THAT(ToText(explanation),
              AllOf(HasSubstr("sum.stencil:3:19: let total"), HasSubstr("fault 0")));
}

}  // namespace
}  // namespace stencild::explain

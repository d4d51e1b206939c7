// Each case breaks one rule of a sound program, and the verifier must name that rule.

#include "compiler/verify/verify.h"

#include <algorithm>
#include <functional>
#include <string>
#include <utility>

#include "compiler/compile.h"
#include "compiler/loops/build_plan.h"
#include "gtest/gtest.h"
#include "tests/in_process.h"
#include "tests/status_matchers.h"

namespace stencild::compiler {
namespace {

class Verifier : public testing::Test {
 protected:
  void ExpectBroken(const std::string& rule, const std::function<void(LoopProgram&)>& damage) {
    LoopProgram damaged = loops_;
    damage(damaged);
    EXPECT_THAT(Verify(damaged, program_.signature), IsError(absl::StatusCode::kInternal, rule));
  }

  static Instruction& First(Kernel& kernel, InstructionKind kind) {
    return *std::ranges::find(kernel.instructions, kind, &Instruction::kind);
  }

  void ExpectBrokenPlan(const std::string& rule, const std::function<void(v1::Plan&)>& damage) {
    v1::Plan plan = BuildPlan(loops_);
    EXPECT_OK(VerifyPlan(plan, loops_));
    damage(plan);
    EXPECT_THAT(VerifyPlan(plan, loops_), IsError(absl::StatusCode::kInternal, rule));
  }

  static v1::Plan::Kernel& Entry(v1::Plan& plan, int index) {
    return *plan.mutable_statements(0)->mutable_kernels(index);
  }

  // Its kernels are a temporary with a halo, a scan, and an assignment with a branch.
  const ir::Program program_ = ParseTest(R"(stencil test(f: f64[I, K], g: f64[I, K]) {
    let costly = exp(exp(exp(exp(f))));
    let total = scan forward K (total = 0.0) { yield total + costly[I + 1]; };
    g = where(f > 0, log(total), costly[I - 1]);
  })");
  const LoopProgram loops_ = Unwrap(
      RunPasses(program_, {.layout = DefaultLayout(program_.signature, Contiguous::kVertical)}));
};

TEST_F(Verifier, FindsFaultsInInstructions) {
  using enum InstructionKind;
  ExpectBroken("operands must come before",
               [](LoopProgram& x) { First(x.kernels[0], kApply).operands[0] = 99; });
  ExpectBroken("suit its operator",
               [](LoopProgram& x) { First(x.kernels[0], kApply).type = ScalarType::kF32; });
  ExpectBroken("one that processors have", [](LoopProgram& x) {
    Instruction& exp = First(x.kernels[0], kApply);
    exp.op = Operator::kModulo;
    exp.operands.push_back(exp.operands[0]);
  });
  ExpectBroken("a coordinate for each",
               [](LoopProgram& x) { First(x.kernels[0], kLoad).operands.pop_back(); });
  ExpectBroken("must loop over", [](LoopProgram& x) { First(x.kernels[0], kCoordinate).id = 1; });
  ExpectBroken("dead", [](LoopProgram& x) { x.kernels[0].instructions.emplace_back(); });
  ExpectBroken("needs an update", [](LoopProgram& x) { First(x.kernels[1], kCarry).id = 1; });
}

TEST_F(Verifier, FindsFaultsInBranches) {
  ExpectBroken("comes before it",
               [](LoopProgram& x) { x.kernels[2].branches.at(0).condition = 99; });
  ExpectBroken("skip a value that is stored", [](LoopProgram& x) {
    x.kernels[2].branches.at(0).end = x.kernels[2].stores[0].value + 1;
  });
}

TEST_F(Verifier, FindsAPlanThatDisagreesWithItsKernels) {
  ExpectBrokenPlan("list every kernel",
                   [](v1::Plan& x) { x.mutable_statements(0)->mutable_kernels()->RemoveLast(); });
  ExpectBrokenPlan("its symbol and its loops", [](v1::Plan& x) { Entry(x, 1).clear_sweep(); });
  ExpectBrokenPlan("list its stores", [](v1::Plan& x) { Entry(x, 1).clear_stores(); });
  ExpectBrokenPlan("list its loads", [](v1::Plan& x) {
    Entry(x, 1).mutable_other_loads()->Swap(Entry(x, 1).mutable_pointwise_loads());
  });
  ExpectBrokenPlan("its halo", [](v1::Plan& x) { Entry(x, 0).set_halo_after(0, 0); });
  ExpectBrokenPlan("list the column groups", [](v1::Plan& x) { x.clear_column_groups(); });
}

TEST_F(Verifier, FindsFaultsInHowKernelsUseTheTables) {
  ExpectBroken("order of their statements", [](LoopProgram& x) { x.kernels.emplace_back(); });
  ExpectBroken("only the finished plan", [](LoopProgram& x) { x.plan = BuildPlan(x); });
  ExpectBroken("its regions must exist", [](LoopProgram& x) { x.kernels[1].sweep_region = kNone; });
  ExpectBroken("only what its statement reads",
               [](LoopProgram& x) { x.plan.mutable_statements(0)->clear_reads(); });
  ExpectBroken("its own point",
               [](LoopProgram& x) { std::ranges::reverse(x.kernels[0].stores[0].coordinates); });
  ExpectBroken("region 1: its operands",
               [](LoopProgram& x) { x.plan.mutable_regions(1)->set_operands(0, 1); });
}

TEST_F(Verifier, FindsFaultsInColumnGroups) {
  ExpectBroken("within its halo", [](LoopProgram& x) { x.kernels[0].halo_after[0] = 0; });
  ExpectBroken("by a later column group",
               [](LoopProgram& x) { x.column_groups[0].kernel_count = 2; });
}

}  // namespace
}  // namespace stencild::compiler
